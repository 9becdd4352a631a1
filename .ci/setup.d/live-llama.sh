# llama-server, a second implementation of OpenAI's API. Its model comes from live-ollama.
conda llama 'llama.cpp=9222=cpu*'
