// The page's link with the daemon: its token, its calls and its events.

const tokenKey = "claude-flow token";

/** An answer of no from the daemon. Any other error means that it could not be reached. */
export class Refusal extends Error {}

export const signedIn = () => localStorage.getItem(tokenKey) !== null;

/** @param {string} path @param {RequestInit} request @param {string | null} secret */
async function send(path, request, secret = localStorage.getItem(tokenKey)) {
  const response = await fetch(path, { ...request, headers: { Authorization: `Bearer ${secret}` }, credentials: "omit" });
  if (response.status === 401) {
    if (secret === localStorage.getItem(tokenKey)) localStorage.removeItem(tokenKey);
    throw new Refusal((await response.json()).error.message);
  }
  if (response.status >= 500) throw new Error("the daemon is not answering");
  return response;
}

/** @param {string} code That of a one-time link. */
export async function signIn(code) {
  const response = await send("ui/session", { method: "POST" }, code);
  const answer = await response.json();
  if (answer.error) throw new Refusal(answer.error.message);
  localStorage.setItem(tokenKey, answer.secret);
}

/** Has the daemon revoke the token. If that fails the token is kept, since only with it can the page try again. */
export async function signOut() {
  const response = await send("ui/session", { method: "DELETE", signal: AbortSignal.timeout(5000) });
  if (!response.ok) throw new Refusal((await response.json()).error.message);
  localStorage.removeItem(tokenKey);
}

/**
 * @template {keyof Results} Method
 * @param {Method} method
 * @param {object} [params]
 * @param {(key: string, value: unknown) => unknown} [reviver]
 * @returns {Promise<Results[Method]>}
 */
export async function call(method, params, reviver) {
  const response = await send("rpc", { method: "POST", body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }) });
  const { result, error } = JSON.parse(await response.text(), reviver);
  if (error) throw new Refusal(error.message);
  return result;
}

/** @type {WebSocket | undefined} */
let socket;

/**
 * Connects to the events, unless it is connected. An event is only a reason to look again, so none needs to be replayed.
 * @param {(family?: string) => void} changed Called with an event's family, and with none when the connection opens or ends.
 */
export function listen(changed) {
  if (socket) return;
  socket = new WebSocket(new URL("ws", location.href).href.replace(/^http/, "ws"), ["mcp", `bearer.${localStorage.getItem(tokenKey)}`]);
  socket.onopen = () => changed();
  socket.onmessage = (message) => changed(JSON.parse(message.data).params.type.split(":")[0]);
  socket.onclose = () => {
    socket = undefined;
    setTimeout(changed, 1000);
  };
}

export const hangUp = () => socket?.close();
