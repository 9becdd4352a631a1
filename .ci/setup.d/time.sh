# GNU time, from which the benchmarks read peak memory.
[ -x /usr/bin/time ] || debian time
