import {
  elementScroll,
  observeElementOffset,
  observeElementRect,
  Virtualizer,
  type VirtualizerOptions,
} from "@tanstack/virtual-core";
import type { ComponentChildren } from "preact";
import { useEffect, useId, useLayoutEffect, useReducer, useRef, useState } from "preact/hooks";

const PAGE_ITEMS = 10;

interface Props<T> {
  label: string;
  class: string;
  items: T[];
  /** A guess at an item's height in pixels. */
  estimate: number;
  /** The item to bring into view, whenever this changes. */
  reveal?: { index: number; align: "start" | "end" };
  onOpen(item: T, index: number): void;
  children(item: T, index: number): ComponentChildren;
}

/** Draws only the items in view. It is one tab stop: the arrow keys move in it, and Enter opens an item. */
export function List<T>({ items, reveal, onOpen, ...props }: Props<T>) {
  const [id, scroller] = [useId(), useRef<HTMLDivElement>(null)];
  const [active, setActive] = useState(-1);
  // Where a key has led, until the scrolling gets there. The next key may come sooner than that.
  const sought = useRef<number | null>(null);
  const [, redraw] = useReducer<number, void>((draws) => draws + 1, 0);
  const options: VirtualizerOptions<HTMLDivElement, HTMLDivElement> = {
    count: items.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => props.estimate,
    overscan: 6,
    scrollToFn: elementScroll,
    observeElementRect,
    observeElementOffset,
    onChange: () => redraw(),
  };
  const [virtualizer] = useState(() => new Virtualizer(options));
  virtualizer.setOptions(options);
  useLayoutEffect(() => virtualizer._didMount(), []);
  useLayoutEffect(() => virtualizer._willUpdate());
  useEffect(() => {
    if (reveal && reveal.index >= 0) virtualizer.scrollToIndex(reveal.index, { align: reveal.align });
  }, [reveal?.index, virtualizer.scrollRect?.width]);

  const { startIndex = 0, endIndex = 0 } = virtualizer.range ?? {};
  const drawn = virtualizer.getVirtualItems();
  const current = drawn.some(({ index }) => index === active) ? active : Math.min(startIndex + 1, endIndex);
  if (sought.current === current) sought.current = null;

  function onKeyDown(event: KeyboardEvent) {
    const moves = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: PAGE_ITEMS,
      PageUp: -PAGE_ITEMS,
      Home: -Infinity,
      End: Infinity,
    };
    const from = sought.current ?? current;
    const [move, item] = [moves[event.key as keyof typeof moves], items[from]];
    if (move) {
      const index = Math.max(0, Math.min(from + move, items.length - 1));
      sought.current = index === current ? null : index;
      setActive(index);
      virtualizer.scrollToIndex(index);
    } else if (event.key === "Enter" && item) onOpen(item, from);
    else return;
    event.preventDefault();
  }

  return (
    <div
      ref={scroller}
      class={`list ${props.class}`}
      role="listbox"
      aria-label={props.label}
      aria-activedescendant={`${id}-${current}`}
      tabIndex={0}
      onKeyDown={onKeyDown}
    >
      <div role="presentation" style={{ height: `${virtualizer.getTotalSize()}px` }}>
        {drawn.map(({ index, start }) => (
          <div
            key={index}
            id={`${id}-${index}`}
            ref={virtualizer.measureElement}
            data-index={index}
            role="option"
            aria-selected={index === current}
            aria-posinset={index + 1}
            aria-setsize={items.length}
            style={{ transform: `translateY(${start}px)` }}
            onClick={() => {
              sought.current = null;
              setActive(index);
              // Whoever selects text wants to copy it.
              if (getSelection()?.isCollapsed !== false) onOpen(items[index] as T, index);
            }}
          >
            {props.children(items[index] as T, index)}
          </div>
        ))}
      </div>
    </div>
  );
}
