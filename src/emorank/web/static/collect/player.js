// Plays a trial's one or two clips, with no way to seek, and knows when they have been heard to the end.

import { button, el } from "../dom.js";

// One element for every clip: phones let it start unasked only once a tap has started it.
const audio = new Audio();

export function makePlayer(blobs, { onHeard, onProblem }) {
  const urls = blobs.map((blob) => URL.createObjectURL(blob));
  const heard = urls.map(() => false);
  const names = urls.length === 1 ? [""] : [" A", " B"];
  const buttons = urls.map((_, side) => button("", () => (playing === side ? stop() : play(side))));
  const bars = urls.map(() => el("progress", { max: 1, value: 0, "aria-hidden": "true" }));
  let playing = null;
  let queue = [];

  function draw() {
    buttons.forEach((control, side) => {
      control.textContent =
        playing === side ? `Stop${names[side]}` : `Play${names[side]}${heard[side] ? " again" : ""}`;
      control.className = playing === side ? "playing" : side === heard.indexOf(false) ? "primary" : "";
      if (playing !== side) bars[side].value = Number(heard[side]);
    });
  }

  function follow() {
    if (playing === null) return;
    bars[playing].value = audio.currentTime / audio.duration || 0;
    requestAnimationFrame(follow);
  }

  function play(side, ...later) {
    [playing, queue, audio.src] = [side, later, urls[side]];
    draw();
    audio.play().then(follow, (error) => {
      if (error.name === "NotAllowedError") stop(); // the browser wants a tap first
    });
  }

  function stop() {
    audio.pause();
    playing = null;
    draw();
  }

  audio.onended = () => {
    if (playing === null) return;
    const isNew = !heard[playing];
    heard[playing] = true;
    if (queue.length) play(...queue);
    else stop();
    if (isNew && heard.every(Boolean)) onHeard();
  };
  audio.onerror = () => {
    stop();
    onProblem("Your browser could not play this clip. Try again, or skip it.");
  };
  draw();

  return {
    element: el(
      "div",
      { class: "players" },
      buttons.map((control, side) => el("div", { class: "player" }, control, bars[side])),
    ),
    toggle: () => (playing === null ? play(...urls.keys()) : stop()),
    close() {
      stop();
      audio.onended = audio.onerror = null;
      audio.removeAttribute("src");
      audio.load();
      urls.forEach((url) => URL.revokeObjectURL(url));
    },
  };
}
