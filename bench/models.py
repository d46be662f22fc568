"""The tables of docs/training.md. Models stay in FOLDER, so a run that was stopped carries on.

models.py radioml FOLDER --data FILE    every architecture on a RadioML 2016 set
models.py 24-class FOLDER               on the RadioML-2018-like set
models.py radcom FOLDER                 on the RadCom-like set
"""

import argparse
import json
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch

import amclib
from amclib.datasets.dataset import DataSet, new_dataset
from amclib.datasets.formats import open_dataset
from amclib.datasets.synthetic import Synthesis
from amclib.evaluation.scores import score, unseen
from amclib.train.plan import Plan
from amclib.train.trainer import train

CLASSICAL = dict.fromkeys(["trees", "knn", "bayes", "svm"])
# Epochs. These are few, so that two slow cores make each table in twenty minutes. --epochs gives all another.
TABLES = {
    "radioml": {"amc": None, "cnn": 6, "resnet": 5, "vgg": 6, "lstm": 2, **CLASSICAL},
    "24-class": {"amc": 5, "resnet": 5, "vgg": 5, "trees": None},
    "radcom": dict.fromkeys(["knn", "bayes", "svm"]),
}
SYNTHETIC = {"24-class": ("radioml2018-like", 640, (0, 10, 20, 30)), "radcom": ("radcom-like", 4500, (0, 10, 18))}


def synthetic(preset: str, per_label: int, snrs_db: tuple[int, ...]) -> DataSet:
    made = Synthesis(preset, per_label, 0, snrs_db)
    iq = np.concatenate(list(made.pieces()))
    return new_dataset(Path(preset), made.labels, made.classes, made.snr_db, made.length, iq.__getitem__)


def trained(data: DataSet, name: str, epochs: int | None, path: Path) -> float:
    """Seconds of one core."""
    record = path.with_suffix(".seconds")
    if not record.exists():
        threads, start = torch.get_num_threads(), time.process_time()
        torch.set_num_threads(1)
        train(data, Plan(name, epochs), path)
        record.write_text(json.dumps(time.process_time() - start))
        torch.set_num_threads(threads)
    return json.loads(record.read_text())


def block_speeds(paths: list[Path]) -> list[float]:
    """As ratios to the textbook block."""
    from gnuradio import amc

    from speed import RATE, flowgraph_rate, scene, textbook_rate

    channel = scene("QPSK")
    textbook, blocks = textbook_rate(channel), [partial(amc.classifier, RATE, model=str(path)) for path in paths]
    rough = [flowgraph_rate(block, channel, 1 << 16, ("class",)) for block in blocks]
    return [flowgraph_rate(b, channel, int(0.7 * r), ("class",)) / textbook for b, r in zip(blocks, rough, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="train these, and print no table")
    args = parser.parse_args()
    if (args.table == "radioml") != bool(args.data):
        parser.error("radioml, and no other table, needs --data")
    data = open_dataset(args.data) if args.data else synthetic(*SYNTHETIC[args.table])
    args.folder.mkdir(exist_ok=True)
    plans = {
        name: epochs if name in CLASSICAL else args.epochs or epochs for name, epochs in TABLES[args.table].items()
    }
    paths = {name: args.folder / f"{args.table}-{name}.safetensors" for name in args.only or plans}
    seconds = [trained(data, name, plans[name], path) for name, path in paths.items()]
    if args.only:
        return
    speeds = block_speeds(list(paths.values())) if args.data else [None] * len(paths)
    for (name, path), took, speed in zip(paths.items(), seconds, speeds, strict=True):
        model = amclib.load_model(path)
        scores = score(model, unseen(data, [model]))
        shares = {"all": scores.right.mean(), "from 0 dB": scores.right[scores.snr_db >= 0].mean()}
        shares = shares if args.data else {f"{snr:g} dB": share for snr, share in scores.accuracy_by_snr().items()}
        cells = [f"{title} {share:.1%}" for title, share in shares.items()]
        cells += [
            f"{path.stat().st_size / 1e3:,.0f} kB",
            f"{model.card.training.get('epochs', '-')} epochs",
            f"{took:.0f} s",
        ]
        print(name, *cells, f"{len(scores.right)} frames", *([f"{speed:.1f}x"] if speed else []), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
