"""What to tell a user whose motion estimates show breathing."""

from collections.abc import Iterable, Sequence

from fbnapp.analysis.provenance import RunRecord
from fbnapp.signals.motion import MARGIN, as_sampled, band_around, highest_rate


def breathing_advice(runs: Iterable[RunRecord], band: Sequence[float]) -> str | None:
    """Name the option that would remove the peaks that ``band``, which may be empty, leaves in these runs."""
    left = [(run.breathing_rate, run.tr) for run in runs if run.breathing_rate and run.tr and not _removes(band, run)]
    if not left:
        return None
    rates, tr = [rate for rate, _ in left], max(tr for _, tr in left)
    low, high = band_around(rates, tr)
    slowest, fastest = round(min(rates)), round(max(rates))
    span = f"{slowest} to {fastest}" if slowest < fastest else slowest
    text = f"In {len(left)} {'run' if len(left) == 1 else 'runs'}, the motion estimates peak at {span} breaths a minute"
    if band:
        first, last = as_sampled(band, tr)
        text += f", which the filter misses: at a TR of {tr:g} s it takes {first:.3g} to {last:.3g}"
    text += ". Breathing passes for head motion, and may censor good frames. To remove it, rerun with "
    text += f"--motion-filter {low} {high} --overwrite. Everyone in a study needs the same band."
    if max(rates) + MARGIN > highest_rate(tr):
        text += (
            " So near the fastest rate that this TR shows, some will remain; you may also need a higher --fd-thresh."
        )
    return text


def _removes(band: Sequence[float], run: RunRecord) -> bool:
    if not (band and run.tr and run.breathing_rate):
        return False
    low, high = as_sampled(band, run.tr)
    return low <= run.breathing_rate <= high + 1  # a band in whole numbers may end just under the Nyquist frequency
