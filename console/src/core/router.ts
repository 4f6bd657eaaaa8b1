// Every view is a URL's fragment, since the paths of the server belong to its APIs.
import { type Query, withQuery } from "./api";
import { Signal, useSignal } from "./signal";

interface Route {
  path: string;
  segments: string[];
  query: URLSearchParams;
}

function decoded(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function current(): Route {
  const [, path = "", query] = /^#?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { path, segments: path.split("/").filter(Boolean).map(decoded), query: new URLSearchParams(query) };
}

export const route = new Signal(current());

/** If set, it is asked before the path changes, and calls `leave` to allow that. */
export const exit: { guard?: (leave: () => void) => void } = {};

addEventListener("hashchange", ({ oldURL }) => {
  const next = current();
  if (!exit.guard || next.path === route.value.path) return route.set(next);
  // The browser has moved already, by a link or its own buttons. Either way, that place is now one step back.
  history.pushState(null, "", oldURL);
  exit.guard(() => {
    exit.guard = undefined;
    history.back();
  });
});

export function href(segments: (string | number)[], query?: Query): string {
  return withQuery(`#/${segments.map((segment) => encodeURIComponent(segment)).join("/")}`, query);
}

export function go(link: string): void {
  location.hash = link;
}

/** Without an entry in the browser's history. */
export function replace(link: string): void {
  history.replaceState(null, "", link);
  route.set(current());
}

export function setQuery(changes: Query): void {
  replace(href(route.value.segments, { ...Object.fromEntries(route.value.query), ...changes }));
}

/** For a change that is made later. The browser may be on another page by then, before `route` has heard of it. */
export function setQueryLater(): (changes: Query) => void {
  const { path } = route.value;
  return (changes) => {
    if (current().path === path) setQuery(changes);
  };
}

/** Gives "" for a parameter that is absent. */
export function useQuery(): (name: string) => string {
  const { query } = useSignal(route);
  return (name) => query.get(name) ?? "";
}

export const tableHref = (bucket: string, table: string, ...tab: string[]): string =>
  href(["tables", bucket, table, ...tab]);
