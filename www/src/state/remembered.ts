import { effect, type Signal, signal } from "@preact/signals";

/** A signal that outlives a reload of this tab, if the browser allows that. */
export function remembered<T>(name: string, initial: T): Signal<T> {
  const value = signal(initial);
  try {
    value.value = JSON.parse(sessionStorage.getItem(name) ?? "null") ?? initial;
    effect(() => sessionStorage.setItem(name, JSON.stringify(value.value)));
  } catch {
    // The page works without it.
  }
  return value;
}
