// Runs the emulator's GitHub on loopback until standard input closes.
// Arguments: the package's api.js, and the seed as JSON.
const { createEmulator } = await import(process.argv[2])
const emulator = await createEmulator({ service: 'github', port: 0, hostname: '127.0.0.1', seed: JSON.parse(process.argv[3]) })
console.log(new URL(emulator.url).port)
process.stdin.on('end', () => process.exit()).resume()
