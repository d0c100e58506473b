// The part of the address after "?". A view keeps its search, filters and page there, so that Back and a reload return to them.

const split = () => /** @type {[string, string?]} */ (location.hash.split(/\?(.*)/s));

/** The address without its parameters, such as "#/tasks". */
export const path = () => split()[0];

/** @param {string} name */
export const parameter = (name) => new URLSearchParams(split()[1]).get(name) ?? "";

/** Changes parameters with no new entry in the history. An empty value removes one. @param {Record<string, string>} values */
export function setParameters(values) {
  const all = new URLSearchParams(split()[1]);
  for (const [name, value] of Object.entries(values)) value ? all.set(name, value) : all.delete(name);
  history.replaceState(null, "", path() + (all.size > 0 ? `?${all}` : ""));
}
