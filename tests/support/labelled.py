"""Small labelled sets, and files in the layouts that people bring."""

import json
import pickle

import h5py
import numpy as np

import signals

MAKERS = {"BPSK": lambda n, seed: signals.psk(n, 2, seed=seed), "CPFSK": lambda n, seed: signals.fsk(n, seed=seed)}
MAKERS["OOK"] = lambda n, seed: signals.ook(n, 6, seed)


def frames(per_label=40, length=128, seed=0):
    """Complex frames, their labels and their SNRs, label by label."""
    snr_db, rng = np.repeat([10, 20], per_label // 2), np.random.default_rng(seed)
    clean = np.concatenate([make(per_label * length, seed).reshape(-1, length) for make in MAKERS.values()])
    snr_db = np.tile(snr_db, len(MAKERS))
    iq = clean * np.exp(2j * np.pi * rng.random((len(clean), 1)))
    iq += signals.noise(iq.size, seed).reshape(iq.shape) * 10 ** (-snr_db[:, None] / 20)
    return iq.astype(np.complex64), np.repeat(list(MAKERS), per_label), snr_db


def planar(iq):
    return np.stack([iq.real, iq.imag], 1)


def as_npz(path, iq, labels, snr_db):
    with path.open("wb") as file:
        np.savez(file, iq=planar(iq), label=labels, snr=snr_db)
    return path


def as_pickle(path, iq, labels, snr_db, protocol=2):
    keys = dict.fromkeys(zip(labels.tolist(), snr_db.tolist(), strict=True))
    table = {(label.encode(), snr): planar(iq[(labels == label) & (snr_db == snr)]) for label, snr in keys}
    path.write_bytes(pickle.dumps(table, protocol))
    return path


def as_tables(path, iq, labels, snr_db):
    names, classes = np.unique(labels, return_inverse=True)
    with h5py.File(path, "w") as file:
        file["X"], file["Y"], file["Z"] = planar(iq).transpose(0, 2, 1), np.eye(len(names))[classes], snr_db[:, None]
        file.attrs["classes"] = names.tolist()
    return path


def as_named_frames(path, iq, labels, snr_db, signal=""):
    with h5py.File(path, "w") as file:
        for number, frame in enumerate(planar(iq)):
            file[str((str(labels[number]), signal, int(snr_db[number]), number))] = frame.ravel()
    return path


def as_recordings(folder, iq, labels, snr_db, per_recording=10):
    folder.mkdir()
    for first in range(0, len(iq), per_recording):
        rows, length = range(first, first + per_recording), iq.shape[1]
        annotations = [
            {"core:sample_start": (row - first) * length, "core:sample_count": length, "core:label": labels[row]}
            | {"x:snr_db": int(snr_db[row])}
            for row in rows
        ]
        header = {"core:datatype": "cf32_le", "core:sample_rate": 1e6, "core:version": "1.0.0"}
        document = {"global": header, "captures": [{"core:sample_start": 0}], "annotations": annotations}
        (folder / f"{first:04}.sigmf-meta").write_text(json.dumps(document))
        iq[rows].tofile(folder / f"{first:04}.sigmf-data")
    return folder
