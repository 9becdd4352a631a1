# Ollama and two small models. Later versions cannot import safetensors on a CPU.
[ -x "$TOOLS/ollama/bin/ollama" ] || conda ollama 'ollama=0.24.0=cpu*'

work=$(mktemp -d)
server=
trap '[ -z "$server" ] || kill "$server"; rm -rf "$work"' EXIT

# download REPOSITORY FOLDER FILE...
download() {
  local repository=$1 folder=$2 file
  shift 2
  for file in "$@"; do
    curl -sSfL --retry 3 --create-dirs -o "$work/$folder/$file" "${HF_ENDPOINT:-https://huggingface.co}/$repository/resolve/main/$file"
  done
}
common=(config.json tokenizer.json tokenizer_config.json special_tokens_map.json model.safetensors)
download HuggingFaceTB/SmolLM2-135M-Instruct chat "${common[@]}"
download sentence-transformers/all-MiniLM-L6-v2 embed "${common[@]}" modules.json
# The importer reads no sub-folder, so the pooling setting moves into config.json.
sed -i 's|"1_Pooling"|"."|' "$work/embed/modules.json"
sed -i '1a "pooling_mode_mean_tokens": true,' "$work/embed/config.json"

# One thread each: with more, the models crawl whenever the machine is busy.
cat >"$work/chat/Modelfile" <<'END'
FROM .
TEMPLATE """{{- range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER num_thread 1
END
printf 'FROM .\nPARAMETER num_thread 1\n' >"$work/embed/Modelfile"

# Importing takes a server. Given port 0, it logs the port that it got.
ollama=$TOOLS/ollama/bin/ollama
export HOME=$work OLLAMA_NO_CLOUD=1 OLLAMA_MODELS=$TOOLS/ollama-models
rm -rf "$OLLAMA_MODELS"
OLLAMA_HOST=127.0.0.1:0 "$ollama" serve >"$work/log" 2>&1 &
server=$!
for _ in $(seq 120); do
  OLLAMA_HOST=$(sed -n 's/.*Listening on \([0-9.:]*\).*/\1/p' "$work/log")
  [ -z "$OLLAMA_HOST" ] || break
  sleep 0.5
done
export OLLAMA_HOST=${OLLAMA_HOST:?Ollama did not start}
(cd "$work/chat" && "$ollama" create smollm2:135m -q q8_0)
(cd "$work/embed" && "$ollama" create all-minilm)

# llama-server reads the same weights.
ln -sf "$("$ollama" show smollm2:135m --modelfile | sed -n 's/^FROM //p')" "$OLLAMA_MODELS/smollm2.gguf"
