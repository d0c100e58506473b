// Views describe what should be on the page, and paint changes only what differs. So focus,
// selection, scrolling and half-typed text survive each update, and no markup is ever parsed.

const svg = "http://www.w3.org/2000/svg";

/** @type {WeakMap<Node, Shape>} */
const painted = new WeakMap();

/**
 * @param {string} tag An element's name, followed by any classes, as in "p.muted".
 * @param {Props} props Attributes, handlers such as onclick, a key that tells it from its siblings,
 * and mounted, which is called with the element once it is first on the page.
 * @param {Content[]} content
 * @returns {Shape}
 */
export function h(tag, props = {}, ...content) {
  const [name, ...classes] = tag.split(".");
  return { tag: name, props: { ...props, class: [...classes, props.class].filter(Boolean).join(" ") || undefined }, children: flatten(content) };
}

/** @param {Content} content @returns {(Shape | string)[]} */
function flatten(content) {
  if (Array.isArray(content)) return content.flatMap(flatten);
  if (typeof content === "number") return [content.toLocaleString()];
  return content ? [content] : [];
}

/** @param {Shape | string | undefined} shape */
const identity = (shape) => (typeof shape === "object" ? `${shape.tag} ${shape.props.key ?? shape.props.class}` : "");

/** @param {Element} parent @param {Content} content */
export function paint(parent, content) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of parent.childNodes) {
    const key = identity(painted.get(node));
    spare.has(key) ? spare.get(key)?.push(node) : spare.set(key, [node]);
  }
  const nodes = flatten(content).map((shape) => update(spare.get(identity(shape))?.shift(), shape, parent));
  for (const rest of spare.values()) rest.forEach((node) => node.remove());
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {ChildNode | undefined} node @param {Shape | string} shape @param {Element} parent @returns {ChildNode} */
function update(node, shape, parent) {
  if (typeof shape === "string") {
    if (node && node.nodeValue !== shape) node.nodeValue = shape;
    return node ?? document.createTextNode(shape);
  }
  const element = node instanceof Element ? node : document.createElementNS(shape.tag === "svg" ? svg : parent.namespaceURI, shape.tag);
  if (painted.get(element) === shape) return element; // so a shape that a view keeps costs nothing to draw again
  const before = painted.get(element)?.props ?? {};
  if (element !== node && shape.props.mounted) queueMicrotask(() => shape.props.mounted?.(element));
  for (const name in { ...before, ...shape.props }) {
    const value = shape.props[name];
    if (name === "key" || name === "mounted" || value === before[name]) continue;
    if (name.startsWith("on")) Object.assign(element, { [name]: value ?? null });
    else if (value === undefined || value === false) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
  painted.set(element, shape);
  paint(element, shape.children);
  return element;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** Asks for the view to be drawn again, with what it has. */
export const redraw = () => dispatchEvent(new Event("redraw"));

/** Asks for the view to be loaded and drawn again. */
export const refresh = () => dispatchEvent(new Event("refresh"));
