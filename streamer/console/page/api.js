import { hasProblemTranslation } from "./translations.js";

const TOKEN_KEY = "railstream.token";
const REQUEST_TIMEOUT_MS = 15_000;
export const MODEL_TIMEOUT_MS = 120_000; // the first request of a task loads its model

export const storeToken = (token) => sessionStorage.setItem(TOKEN_KEY, token);
export const removeToken = () => sessionStorage.removeItem(TOKEN_KEY);
export const hasToken = () => sessionStorage.getItem(TOKEN_KEY) !== null;

export class ApiError extends Error {
  constructor(code, detail = "", { status, field } = {}) {
    super(detail);
    Object.assign(this, { code, status, field });
  }
}

function buildQuery(parameters) {
  return new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null && value !== ""));
}

// The URL is relative, so that a proxy can serve the console under any path.
export async function requestApi(path, { body, timeoutMs = REQUEST_TIMEOUT_MS } = {}) {
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(TOKEN_KEY)}` } : {};
  const postOptions = body && {
    method: "POST",
    headers: { ...headers, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(), timeoutMs);
  try {
    const response = await fetch(`api/${path}`, { headers, signal: controller.signal, ...postOptions });
    if (!response.ok) throw await readError(response);
    return await response.json();
  } catch (error) {
    if (error instanceof ApiError) throw error;
    throw new ApiError(controller.signal.aborted ? "request_timeout" : "connection_failed");
  } finally {
    clearTimeout(timer);
  }
}

// A proxy's error has no code, so its status selects the translation.
async function readError(response) {
  const isJson = response.headers.get("Content-Type")?.includes("json");
  const { code, detail, field } = isJson ? await response.json() : { detail: await response.text() };
  const codes = [code, `http_${response.status}`, "internal_error"];
  return new ApiError(codes.find(hasProblemTranslation), detail, { status: response.status, field });
}

// Follows `next_cursor` for at most `pageCount` pages.
export async function fetchPages(path, parameters = {}, pageCount = Infinity, timeoutMs = REQUEST_TIMEOUT_MS) {
  const pages = [];
  do {
    const query = buildQuery({ ...parameters, cursor: pages.at(-1)?.next_cursor });
    pages.push(await requestApi(`${path}?${query}`, { timeoutMs }));
  } while (pages.at(-1).next_cursor && pages.length < pageCount);
  return { pages, items: pages.flatMap((page) => page.items), hasMore: Boolean(pages.at(-1).next_cursor) };
}
