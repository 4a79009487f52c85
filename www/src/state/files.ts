// The visitor's own transcripts.
import { signal } from "@preact/signals";
import { proxy } from "comlink";
import { clip, messageOf } from "../format.js";
import { DEMO } from "../storage.js";
import type { Importer } from "../workers/importer.js";
import { pause } from "./play.js";
import { address, failure, refresh, report, show, tab } from "./view.js";
import { askViewer, startWorker } from "./workers.js";

const NAME_CHARACTERS = 100;

export const importing = signal<{ name: string; share: number; cancel(): void } | null>(null);

export async function openFile(file: File): Promise<void> {
  importing.value?.cancel();
  pause();
  failure.value = null;
  const name = clip(file.name, NAME_CHARACTERS) || "transcript";
  const destination = { workspace: `file-${Date.now()}-${Math.random().toString(36).slice(2)}`, thread: name };
  let cancel = () => {};
  const cancelled = new Promise<false>((resolve) => (cancel = () => resolve(false)));
  const isCurrent = () => importing.value?.cancel === cancel;
  const onProgress = proxy((share: number) => void (isCurrent() && (importing.value = { name, share, cancel })));
  importing.value = { name, share: 0, cancel };
  let isImported = false;
  try {
    const importer = await startWorker<Importer>("importer");
    const imported = importer.calls.import(file, destination, onProgress).then(() => true);
    isImported = await Promise.race([imported, cancelled]).finally(importer.kill);
  } catch (error) {
    failure.value = `${name} was not opened. ${messageOf(error)}`;
  }
  if (!isImported) await askViewer((viewer) => viewer.remove(destination.workspace)).catch(report);
  if (!isCurrent()) return;
  importing.value = null;
  if (!isImported) return;
  tab.value = "Tokens";
  await show(destination);
}

export async function removeFile(): Promise<void> {
  const { workspace } = address.value;
  void show(DEMO);
  if (workspace) await askViewer((viewer) => viewer.remove(workspace)).catch(report);
  await refresh();
}
