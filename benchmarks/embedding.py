"""`extract --embedding` beside a bare batched transformers loop on the same cores, and its memory by clip count.

    python benchmarks/embedding.py TASK ENCODER

TASK is a directory whose extract.txt lists WAV files of about 30 s. ENCODER is a Whisper or wav2vec 2.0 family model.
Both sides use a CUDA GPU if there is one, and both times include starting Python and loading the model.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from loky import cpu_count

CORE_COUNT = cpu_count()
BATCH_SIZE = 8

BARE_LOOP = """
import sys
import numpy as np, soundfile, soxr, torch, transformers

list_path, source, output_path, core_count, batch_size = *sys.argv[1:4], *map(int, sys.argv[4:])
torch.set_num_threads(core_count)
device = "cuda" if torch.cuda.is_available() else "cpu"
model = transformers.AutoModel.from_pretrained(source)
model = (model.get_encoder() if model.config.is_encoder_decoder else model).to(device).eval()
extractor = transformers.AutoFeatureExtractor.from_pretrained(source)
rate = extractor.sampling_rate
window_length = getattr(extractor, "n_samples", 10 * rate)
paths, rows = open(list_path, encoding="utf-8").read().splitlines(), []
for start in range(0, len(paths), batch_size):
    windows = []
    for path in paths[start : start + batch_size]:
        samples, file_rate = soundfile.read(path, dtype="float32", always_2d=True)
        samples = soxr.resample(samples.mean(axis=1), file_rate, rate)
        windows.extend(np.resize(samples, (max(1, round(len(samples) / window_length)), window_length)))
    inputs = extractor(windows, sampling_rate=rate, return_tensors="pt").to(device)
    with torch.inference_mode():
        states = model(**inputs, output_hidden_states=True).hidden_states
        rows.append(torch.cat([part for state in states for part in (state.mean(1), state.std(1))], 1).cpu().numpy())
np.save(output_path, np.concatenate(rows))
"""

# Prints the peak memory of the main process and of the largest worker, in MB.
EXTRACT = """
import resource, sys
import mirex_submit

mirex_submit.extract(sys.argv[1], sys.argv[2], embedding=sys.argv[3] or None, quiet=True)
for processes in resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN:
    print(round(resource.getrusage(processes).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)))
"""


def time_script(script: str, *arguments: object) -> tuple[float, list[str]]:
    """Run Python code in a new process. Return its wall-clock seconds and its output lines."""
    start = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-c", script, *map(str, arguments)], text=True)
    return time.perf_counter() - start, output.splitlines()


def run_benchmark(task: Path, encoder: str, directory: Path) -> None:
    paths = [str(task / line) for line in (task / "extract.txt").read_text(encoding="utf-8").splitlines()]
    lists = {count: directory / f"clips-{count}.txt" for count in (2, max(2, len(paths) // 4), len(paths))}
    for count, list_path in lists.items():
        list_path.write_text("\n".join(paths[:count]), encoding="utf-8")
    time_script(EXTRACT, lists[2], directory / "warm-up", encoder)  # downloads the model and compiles the decoder
    all_clips = lists[len(paths)]
    bare_seconds, _ = time_script(BARE_LOOP, all_clips, encoder, directory / "bare.npy", CORE_COUNT, BATCH_SIZE)

    print(f"{encoder} on {CORE_COUNT} cores\n")
    print("| run | clips | clips per second | of the bare loop | main process, MB | largest worker, MB |")
    print("|---|---|---|---|---|---|")
    bare_speed = len(paths) / bare_seconds
    print(f"| bare loop, {BATCH_SIZE} clips per batch | {len(paths)} | {bare_speed:.2f} | | | |", flush=True)

    def report_extraction(title: str, count: int, scratch: Path) -> None:
        seconds, (main_megabytes, worker_megabytes) = time_script(EXTRACT, lists[count], scratch, encoder)
        speed = count / seconds
        cells = title, count, f"{speed:.2f}", f"{speed / bare_speed:.0%}", main_megabytes, worker_megabytes
        print("|", " | ".join(map(str, cells)), "|", flush=True)

    for count in list(lists)[1:]:
        report_extraction("embeddings and descriptors", count, directory / f"scratch-{count}")
    time_script(EXTRACT, all_clips, directory / "scratch", "")
    report_extraction("embeddings, descriptors cached", len(paths), directory / "scratch")
    report_extraction("everything cached", len(paths), directory / "scratch")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as temporary_directory:
        run_benchmark(Path(sys.argv[1]).resolve(), sys.argv[2], Path(temporary_directory))
