#!/usr/bin/env bash
# Remake the example clips. They are synthetic speech from eSpeak NG; nobody spoke them. Needs espeak-ng and ffmpeg.
set -euo pipefail
cd "$(dirname "$0")" && mkdir -p clips

say() {  # name, words a minute, pitch, pitch range, text
  espeak-ng -v en-us -m -s "$2" -p "$3" --stdout "<prosody range='$4'>$5</prosody>" |
    ffmpeg -loglevel error -y -i - -ar 16000 -c:a libopus -b:a 24k -bitexact "clips/synthetic-$1.opus"
}

say slow-low 115 5 x-low "I suppose we could leave it until tomorrow."
say plain 160 45 medium "The meeting starts at ten, in the usual room."
say lively 185 75 high "Oh, that is wonderful! Tell me all about it!"
say fast-high 215 99 x-high "Get out of there! Right now! Go, go, go!"
