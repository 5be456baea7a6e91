// The page's one voice: starting anything stops whatever was playing.

import { el } from "../dom.js";

const UNPLAYABLE =
  "This browser cannot play this format. The scores are not affected. To listen, convert it to WAV or MP3.";

const audio = new Audio();
let [loaded, current, timer] = [null, null, 0];

/**
 * Play `sound`, a Blob or the promise of one. The options: `from` and `to` in seconds, and the listeners
 * `onState(playing)`, `onTime(seconds)` and `onProblem(text)`.
 */
export async function play(sound, { from = 0, ...options }) {
  stop();
  const mine = (current = options);
  mine.onState?.(true);
  try {
    const blob = await sound;
    if (current !== mine) return;
    if (blob !== loaded || audio.error) {
      URL.revokeObjectURL(audio.src);
      [loaded, audio.src] = [blob, URL.createObjectURL(blob)];
    }
    audio.currentTime = from;
    await audio.play();
    if (current === mine) follow();
  } catch (error) {
    if (current !== mine) return;
    const blocked = error.name === "NotAllowedError" && "The browser held the sound back. Press play again.";
    fail(error.status === undefined ? blocked || UNPLAYABLE : error.message);
  }
}

export function stop() {
  const stopped = current;
  current = null;
  clearTimeout(timer);
  audio.pause();
  stopped?.onState?.(false);
}

/** Resolves to why the browser cannot play a file, or to "". */
export function problemWith(blob) {
  const probe = el("audio", { preload: "metadata", src: URL.createObjectURL(blob) });
  return new Promise((resolve) => {
    probe.onloadedmetadata = () => resolve("");
    probe.onerror = () => resolve(UNPLAYABLE);
  }).finally(() => URL.revokeObjectURL(probe.src));
}

/** A round button that plays `sound()`, and stops it. */
export function playButton(name, sound, { onState, ...options } = {}) {
  const control = el("button", { type: "button", class: "play", onclick });
  function show(playing) {
    control.classList.toggle("playing", playing);
    control.setAttribute("aria-label", `${playing ? "Stop" : "Play"} ${name}`);
  }
  function onclick() {
    if (control.classList.contains("playing")) return stop();
    play(sound(), { ...options, onState: (playing) => (show(playing), onState?.(playing)) });
  }
  show(false);
  return control;
}

// A timer, since animation frames stop in a hidden tab, and the turn would then play on.
function follow() {
  current.onTime?.(audio.currentTime);
  if (audio.error) fail(UNPLAYABLE);
  else if (audio.paused || audio.currentTime >= (current.to ?? Infinity)) stop();
  else timer = setTimeout(follow, 20);
}

function fail(text) {
  const { onProblem } = current;
  stop();
  onProblem?.(text);
}
