"""Synthetic sounds that are not speech, and simulated whispers. Each takes a length in samples and a generator."""

import numpy as np
from scipy.signal import istft, stft

from emorank.audio.decode import SAMPLE_RATE
from emorank.training.augmentation.effects import equalise, generate_noise, shift_pitch


def noise(length, random):
    """Hiss or rumble: steady, swelling, pulsing like syllables, or in bursts."""
    time_s = np.arange(length) / SAMPLE_RATE
    wave = np.sin(2 * np.pi * random.uniform(0.2, 7) * time_s + random.uniform(0, 6))
    knots = random.normal(0, 1, int(length / SAMPLE_RATE * random.uniform(1, 12)) + 2)
    wander = np.exp(np.interp(time_s, np.linspace(0, time_s[-1], len(knots)), knots))
    shapes = [1, 1, 1 + random.uniform(0.3, 1) * wave, wave > random.uniform(-0.5, 0.8), wander]
    return generate_noise(length, random) * shapes[random.integers(len(shapes))]


def tone(length, random):
    """Hum, a test tone, a sweep or a siren."""
    time_s, pitch = np.arange(length) / SAMPLE_RATE, np.exp(random.uniform(np.log(45), np.log(3500)))
    courses = [
        np.full(length, pitch),
        np.geomspace(pitch, np.exp(random.uniform(np.log(45), np.log(7000))), length),
        pitch * (1 + random.uniform(0, 0.4) * np.sin(2 * np.pi * random.uniform(0.2, 7) * time_s)),
    ]
    wave = np.sin(2 * np.pi * random.uniform(0.3, 8) * time_s)
    swell = [1, 1, 1 + random.uniform(0.3, 1) * wave, wave > 0][random.integers(4)]
    return _harmonics(courses[random.integers(3)], _timbre(random)) * swell


def tune(length, random):
    """Beeps, dialling, a melody or chords, with or without a beat."""
    samples, beat = np.zeros(length + 4 * SAMPLE_RATE), int(SAMPLE_RATE * random.uniform(0.08, 0.7))
    for _ in range(random.integers(1, 4)):
        timbre, root, decay = _timbre(random), random.uniform(80, 900), random.choice([0, 2, 6, 15])
        held, vibrato, at = random.uniform(0.4, 1.2), random.choice([0, 0, 0.01]), 0
        while at < length:
            time_s = np.arange(int(beat * held * (beats := random.choice([1, 1, 2])))) / SAMPLE_RATE
            pitch = root * 2 ** (random.integers(13) / 12) * (1 + vibrato * np.sin(35 * time_s))
            shape = np.exp(-decay * time_s) * np.minimum(1, np.minimum(time_s, time_s[::-1]) * 100)
            samples[at : at + len(time_s)] += _harmonics(pitch, timbre) * shape
            at += beat * beats
    if random.random() < 0.3:
        samples += generate_noise(len(samples), random) * np.exp(-(np.arange(len(samples)) % beat) / 600)
    return samples[:length]


def clicks(length, random):
    samples = (random.random(length) < random.uniform(1, 15) / SAMPLE_RATE) * random.normal(0, 1, length)
    ring = random.standard_normal(800) * np.exp(-np.arange(800) / random.uniform(2, 250))
    return equalise(np.convolve(samples, ring)[:length], random.normal(0, 8, 8))


def generate_guitar(length, random):
    """Plucked notes and power chords with bends and vibrato, through an overdriven amplifier."""
    samples, start = np.zeros(length + 4 * SAMPLE_RATE), 0
    root, beat = np.exp(random.uniform(np.log(65), np.log(500))), SAMPLE_RATE * random.uniform(0.09, 0.4)
    intervals = [(1,), (1,), (1, 1.5), (1, 1.5, 2)][random.integers(4)]
    while start < length:
        time_s = np.arange(int(beat * random.choice([1, 1, 1, 2, 4]))) / SAMPLE_RATE
        bend = random.choice([0, 0, 0, 1, 2, -2]) * np.minimum(time_s / random.uniform(0.05, 0.3), 1)
        vibrato = random.choice([0, 0, 0.3, 0.6]) * np.sin(random.uniform(28, 45) * time_s)
        pitch = root * 2 ** ((random.integers(13) + bend + vibrato) / 12)
        envelope = np.exp(-random.choice([1, 3, 15]) * time_s) * np.minimum(1, time_s[::-1] * 100)
        timbre = random.uniform(0.2, 1, 6) / np.arange(1, 7)
        if random.random() < 0.88:  # otherwise a rest
            samples[start : start + len(time_s)] += envelope * sum(_harmonics(pitch * i, timbre) for i in intervals)
        start += len(time_s)
    return overdrive(samples[:length], random)


def overdrive(samples, random):
    """Soft clipping, then the resonant response of a guitar cabinet, which resembles formants."""
    clipped = np.tanh(samples / max(samples.std(), 1e-9) * np.exp(random.uniform(0, 3)))
    return equalise(clipped, np.interp(np.arange(20), [0, 3, 15, 19], [-10, 0, 0, -25]) + random.normal(0, 5, 20))


KINDS = (noise, noise, tone, tune, tune, clicks, generate_guitar, generate_guitar)


def estimate_envelope(spectrum):
    """The cepstrally smoothed magnitude [bins, frames] of a short-time spectrum."""
    cepstrum = np.fft.irfft(np.log(np.abs(spectrum) + 1e-7), axis=0)
    cepstrum[28:-27] = 0
    return np.exp(np.fft.rfft(cepstrum, axis=0).real)


def raise_pitch_only(speech, factor):
    """Multiply the pitch by `factor` and keep the formants, as when an adult cries."""
    shifted = np.resize(shift_pitch(speech, factor), len(speech))
    original, spectrum = (stft(samples, nperseg=400)[2] for samples in (speech, shifted))
    gain = np.minimum(estimate_envelope(original) / estimate_envelope(spectrum), 10)
    return istft(spectrum * gain)[1][: len(speech)]


def whispered(speech, random):
    """Noise under the spectral envelope of some speech, without its bass."""
    envelope = estimate_envelope(stft(speech, nperseg=400)[2])
    breath = istft(envelope * stft(random.standard_normal(len(speech)), nperseg=400)[2])[1][: len(speech)]
    return equalise(breath, np.array([-30, -28, -22, -10, -2, 2, 3, 0]) * random.uniform(0.5, 1.2))


def _timbre(random):
    count = random.choice([1, 1, 3, 8, 16])
    return np.arange(1, count + 1) ** -random.uniform(0.3, 2) * random.uniform(0.3, 1, count)


def _harmonics(pitch, timbre):
    phase = np.cumsum(pitch / SAMPLE_RATE) % 1 * 2 * np.pi
    audible = [(k, gain) for k, gain in enumerate(timbre, 1) if k == 1 or k * pitch.max() < SAMPLE_RATE / 2]
    return sum(gain * np.sin((k * phase).astype(np.float32)) for k, gain in audible)
