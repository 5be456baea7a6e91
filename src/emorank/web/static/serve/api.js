// Calls to the API, with the token.

import { call, remembered } from "../dom.js";

const BUSY_TRIES = 20;

export const token = remembered("sessionStorage", "token");

/** Waits out a full queue. Scoring can take minutes, so there is no timeout. */
export async function api(path, { signal = new AbortController().signal, ...options } = {}) {
  for (let tries = 1; ; tries++) {
    try {
      return await call(path, { token: token.get(), signal, ...options });
    } catch (error) {
      if (error.status === 401) dispatchEvent(new Event("unauthorised"));
      if (error.status !== 503 || tries === BUSY_TRIES) throw error;
      await new Promise((resolve) => setTimeout(resolve, 1000 + 1000 * Math.random()));
    }
  }
}

export function form(files) {
  const body = new FormData();
  for (const [field, file] of Object.entries(files)) body.append(field, file);
  return body;
}

/** Gives a function whose every call aborts the signal that it gave before, so that old answers never show. */
export function latest() {
  let controller;
  return () => {
    controller?.abort();
    return (controller = new AbortController()).signal;
  };
}
