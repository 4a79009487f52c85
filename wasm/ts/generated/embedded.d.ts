/** The WebAssembly module, gzipped, in base64. scripts/build.mjs generates it. */
declare const embedded: string;
export default embedded;
