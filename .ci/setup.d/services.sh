# The tests of runners/tools serve these to micromamba from a channel of their own.
micromamba --version
command -v bzip2 || debian bzip2
conda redis redis-server
