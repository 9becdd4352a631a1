# Test projects link this node_modules in place of installing their own.
mkdir -p "$TOOLS/node"
cd "$TOOLS/node"
echo '{"private": true}' >package.json
npm install --no-audit --no-fund --loglevel=error \
  jest@30 vitest@3 vite@7 mocha@11 ava@6 typescript@5.9 @types/node@20 eslint@9 @eslint/js@9 prettier@3 pnpm@10 yarn@1.22
for program in tsc pnpm yarn; do
  ln -sf "$TOOLS/node/node_modules/.bin/$program" "$TOOLS/bin/"
done
