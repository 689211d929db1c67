/** What `build` makes before it bundles. esbuild gives the bytes of each, or the text. */
declare module "built/*.wasm" {
  const bytes: Uint8Array;
  export default bytes;
}

declare module "built/*.gz" {
  const bytes: Uint8Array;
  export default bytes;
}

declare module "built/*.txt" {
  const text: string;
  export default text;
}
