// The button that records from the microphone.

import { button } from "../dom.js";
import { clock } from "./parts.js";
import { stop } from "./player.js";

// Processing for calls flattens loudness and timbre, which are what the model listens to.
const UNPROCESSED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const PROBLEMS = {
  NotAllowedError: "The microphone is blocked. Allow it in the browser's settings for this site.",
  NotFoundError: "No microphone was found. Connect one, and try again.",
};

export function recordButton(mostS, { onFile, onProblem }) {
  const control = button("Record", toggle, { class: "record" });
  let [recorder, opening, takes] = [null, false, 0];

  async function toggle() {
    if (recorder) return recorder.stop();
    if (!navigator.mediaDevices) return onProblem("Browsers allow the microphone only over HTTPS or on localhost.");
    if (opening) return;
    opening = true;
    onProblem("");
    try {
      record(await navigator.mediaDevices.getUserMedia({ audio: UNPROCESSED }));
    } catch (error) {
      onProblem(PROBLEMS[error.name] ?? "The microphone cannot be opened. Close other programs that use it.");
    }
    opening = false;
  }

  function record(stream) {
    stop();
    recorder = new MediaRecorder(stream);
    const began = performance.now();
    function tick() {
      const seconds = (performance.now() - began) / 1000;
      control.textContent = `Stop recording ${clock(Math.floor(seconds))}`;
      if (seconds > mostS - 2) recorder.stop();
    }
    const timer = setInterval(tick, 250);
    recorder.ondataavailable = ({ data }) => {
      clearInterval(timer);
      stream.getTracks().forEach((track) => track.stop());
      [recorder, control.textContent] = [null, "Record"];
      control.classList.remove("live");
      const ending = data.type.match(/\/(\w+)/)?.[1] ?? "webm";
      onFile(new File([data], `Recording ${++takes}.${ending}`, { type: data.type }));
    };
    recorder.start();
    control.classList.add("live");
    tick();
  }

  return control;
}
