/** `T`, where the options `K` may also be null. The core reads that as absent, or for a setting as unset. */
export type Nullable<T, K extends keyof T> = { [Key in keyof T]: Key extends K ? T[Key] | null : T[Key] };
