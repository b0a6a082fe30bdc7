/** Something that this browser remembers for one user. It is only forgotten if the browser refuses to store it. */
export class Remembered<T> {
  readonly #key: string;
  #value: T;

  constructor(user: string, name: string, byDefault: T) {
    this.#key = `grebe:${user}:${name}`;
    this.#value = byDefault;
  }

  /** Read anew each time, since another tab may have changed it. */
  get(): T {
    try {
      return JSON.parse(localStorage.getItem(this.#key)!) ?? this.#value;
    } catch {
      return this.#value;
    }
  }

  set(value: T): void {
    this.#value = value;
    try {
      localStorage.setItem(this.#key, JSON.stringify(value));
    } catch {}
  }
}
