// What wasm-bindgen makes of ../src/lib.rs.

export class Player {
  constructor(journal: string);
  tree_at(time: number): string;
}

export default function init(options: { module_or_path: BufferSource }): Promise<unknown>;
