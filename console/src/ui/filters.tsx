// Filters and pages of a list, which are kept in the URL.
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { label as labelOf } from "../core/format";
import { setQuery, setQueryLater, useQuery } from "../core/router";
import { type Options, optionsOf } from "./form";

const TYPING_MS = 200;

interface FilterProps {
  name: string;
  label: string;
  /** The parameter that holds the list's page, which a new filter resets. */
  page?: string;
}

export function Search({ name, label, page = "page" }: FilterProps): VNode {
  const inUrl = useQuery()(name);
  const [typed, setTyped] = useState(inUrl);
  const timer = useRef(0);
  useEffect(() => setTyped((old) => (timer.current || old.trim() === inUrl ? old : inUrl)), [inUrl]);
  useEffect(() => () => clearTimeout(timer.current), []);
  const type = (text: string): void => {
    setTyped(text);
    clearTimeout(timer.current);
    const set = setQueryLater();
    timer.current = setTimeout(() => {
      timer.current = 0;
      set({ [name]: text.trim(), [page]: null });
    }, TYPING_MS);
  };
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={typed}
      onInput={(event) => type(event.currentTarget.value)}
    />
  );
}

/** The first option has the value "". */
export function Choice({ name, label, options, page = "page" }: FilterProps & { options: Options }): VNode {
  const value = useQuery()(name);
  const isKnown = options.some(([each]) => each === value);
  return (
    <select
      aria-label={label}
      value={value}
      onChange={(event) => setQuery({ [name]: event.currentTarget.value, [page]: null })}
    >
      {optionsOf(isKnown ? options : [...options, [value, value]])}
    </select>
  );
}

export function anyOf(all: string, words: string[], nameOf: (word: string) => string = labelOf): Options {
  return [["", all], ...words.map((word): Options[0] => [word, nameOf(word)])];
}

// Tokens only lead forwards, so the way back is remembered. From a link it is to the first page.
const earlier = new Map<string, string>();

export function Pager({
  next,
  page = "page",
  note,
}: {
  next: string | null;
  page?: string;
  note?: string;
}): VNode | null {
  const token = useQuery()(page);
  if (!token && !next && !note) return null;
  const forward = (): void => {
    if (next && next !== token) earlier.set(next, token);
    setQuery({ [page]: next });
  };
  return (
    <div class="pager">
      <span class="quiet">{note}</span>
      {(token || next) && (
        <>
          <button class="small" disabled={!token} onClick={() => setQuery({ [page]: earlier.get(token) })}>
            {token && !earlier.has(token) ? "First page" : "Previous page"}
          </button>
          <button class="small" disabled={!next} onClick={forward}>
            Next page
          </button>
        </>
      )}
    </div>
  );
}
