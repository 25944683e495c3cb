"""A participant's report. Its figures have fixed layouts, since automatic ones would double its cost."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from fbnapp.analysis.provenance import RunRecord
from fbnapp.arrays import Array, Series
from fbnapp.derivatives import layout
from fbnapp.derivatives.edits import note_as_written
from fbnapp.derivatives.records import ScanRecord, read_records
from fbnapp.derivatives.scans import read_network, read_series, report_files, set_aside_edited_report
from fbnapp.derivatives.tables import read_numbers
from fbnapp.errors import listing
from fbnapp.networks import VIEWS
from fbnapp.networks.descriptions import lag_text
from fbnapp.reports import citations, methods
from fbnapp.reports.breathing import breathing_advice
from fbnapp.reports.page import WIDTH, Part, Picture, Section, Table, Text, write_page
from fbnapp.reports.plots import plot_carpet, plot_network
from fbnapp.reports.plots.style import BLUE, GREY, STYLE, VERMILION, shortened
from fbnapp.signals.motion import as_sampled, highest_rate

_PANELS_IN_A_ROW = 5
_NETWORK_PIXELS, _MOSAIC_PIXELS = 120, 280
_GREYS = 32  # few enough that the embedded image compresses well
_BORDER_RGB = (213, 94, 0)
_STRONGEST_COACTIVITY = 4  # times its mean


def write_participant_report(output_dir: Path, subject: str) -> None:
    """Show each of a participant's runs and scans."""
    records = read_records(output_dir, subject)
    atlases = {record.provenance.atlas: record.provenance.atlas_form for record in records}
    usable = [record for record in records if record.usable_runs]
    shown = [record for record in usable if not record.has_only_series]
    attempted = shown or [record for record in records if not record.has_only_series]
    with_networks = {record.provenance.atlas for record in attempted}
    text = citations.resolved(methods.participant_level(records[0].provenance, atlases, with_networks))
    with rc_context(STYLE):
        sections = [
            Section("Runs", [_run_table(records), *_breathing(output_dir, records)]),
            *(Section(_title(record), list(_scan_parts(output_dir, record))) for record in shown),
            Section("Other atlases", list(_other_atlases([record for record in usable if record.has_only_series]))),
            Section("Methods", [Text(text.split("\n\n"))]),
        ]
        figures = records[0].names(output_dir).figures
        set_aside_edited_report(output_dir, records)
        write_page(layout.participant_report(output_dir, subject), f"sub-{subject}", sections, figures)
    note_as_written(figures, filter(Path.exists, report_files(output_dir, records)))


def _title(record: ScanRecord) -> str:
    entities = [f"{name} {value}" for name, value in record.entities.items() if name != "subject"]
    return ", ".join([f"Atlas {record.provenance.atlas}", *entities])


def _other_atlases(records: list[ScanRecord]) -> Iterator[Part]:
    """Account for the scans that have no networks. Their signals would look just like the lead atlas's."""
    if records:
        yield Text([methods.only_series_advice(record.provenance.atlas for record in records)])
    for record in records:
        for run in record.usable_runs:
            if run.missing_regions:
                yield Text([f"{_title(record)}. {_missing_regions(run)}"])


def _which_run(run: RunRecord) -> str:
    return "".join(f" in {name} {run.entities[name]}" for name in ("run", "direction") if name in run.entities)


def _missing_regions(run: RunRecord) -> str:
    return f"Missing regions{_which_run(run)}: {listing(run.missing_regions, 30)}."


def _run_table(records: list[ScanRecord]) -> Table:
    def row(run: RunRecord, atlas: str) -> list[object]:
        figures = [
            run.tr,
            run.frames,
            run.censored_frames,
            run.mean_fd and round(run.mean_fd, 3),
            run.degrees_of_freedom,
        ]
        cells = ["n/a" if value is None or run.reason else value for value in [*figures, len(run.missing_regions)]]
        return [
            Path(run.source).name.replace("_", "_\u200b"),
            shortened(atlas, 18),
            f"{run.status}: {run.reason}" if run.reason else "used",
            *cells,
        ]

    header = [
        "Source",
        "Atlas",
        "Status",
        "TR (s)",
        "Frames",
        "Censored",
        "Mean FD (mm)",
        "Degrees of freedom",
        "Missing regions",
    ]
    rows = [row(run, record.provenance.atlas) for record in records for run in record.runs]
    return Table("Every run that was found. Frames are counted after the dummy scans.", header, rows)


def _breathing(output_dir: Path, records: list[ScanRecord]) -> Iterator[Part]:
    """Show each run whose motion estimates peak with breathing, whether or not it was excluded."""
    found = {run.source: (record, run) for record in records for run in record.runs if run.breathing_rate}
    for record, run in found.values():
        assert run.tr
        figure, band = Figure(figsize=(WIDTH, 1.9)), record.provenance.signals.motion_filter
        ax = figure.add_axes((0.07, 0.25, 0.91, 0.7))
        rates = np.linspace(0, highest_rate(run.tr), len(run.motion_spectrum))
        ax.plot(rates, run.motion_spectrum, color=BLUE)
        ax.set(xlabel="Cycles a minute", ylabel="Relative power", xlim=(0, rates[-1]), ylim=(0, 1.05))
        caption = f"The spectrum of the unfiltered motion estimates of {Path(run.source).name}. "
        if band:
            ax.axvspan(*as_sampled(band, run.tr), color=GREY, alpha=0.2)
            caption += "The grey band was removed. "
        caption += breathing_advice([run], band) or "The peak in it is probably breathing."
        yield Picture(f"{record.names(output_dir, run).stem}_desc-breathing_bold", figure, caption)


def _scan_parts(output_dir: Path, record: ScanRecord) -> Iterator[Part]:
    for run in record.usable_runs:
        names = record.names(output_dir, run)
        preview = dict(np.load(names.preview)) if names.preview.exists() else {}
        which = _which_run(run)
        if "raw" in preview:
            coverage = read_numbers(names.coverage, labelled_rows=True)[0][:, 0]
            caption = (
                f"The atlas's borders over the mean image{which} (volumes only; right is on the right), which should "
                "follow the brain, and the share of each region's voxels that was usable. "
                "Regions under the line are missing."
            )
            figure = _coverage(preview, coverage, record.provenance.signals.min_coverage)
            yield Picture(f"{names.stem}_desc-coverage_bold", figure, caption)
        if run.missing_regions:
            yield Text([_missing_regions(run)])
        caption = (
            f"Each region's signal{which} as a row, z-scored. Orange marks censored frames and missing regions. "
            "Vertical bands that remain after denoising, above all where the head moved, are artefact."
        )
        figure = _signals(read_series(output_dir, record, run)[0], preview, record.provenance.signals.fd_thresh)
        yield Picture(f"{names.stem}_desc-carpet_bold", figure, caption)

    names = record.names(output_dir)
    caption = (
        "Above, each view before thresholding, and the fused network. Below, co-activity for each interval of lags, "
        "relative to its mean; the row's region is the earlier. Regions are in the atlas's order, "
        "and grey ones are missing."
    )
    yield Picture(f"{names.stem}_desc-networks_bold", _networks(output_dir, record), caption)
    if record.note:
        yield Text([record.note])


def _coverage(preview: dict[str, Array], coverage: Array, minimum: float) -> Figure:
    slices = [values for name, values in preview.items() if name.startswith("slice_")]
    figure = Figure(figsize=(WIDTH, 3.6 if slices else 1.5))
    if slices:
        ax = figure.add_axes((0.07, 0.42, 0.91, 0.57))
        ax.imshow(_mosaic(slices), origin="lower", interpolation="none")
        ax.set_axis_off()
    ax = figure.add_axes((0.07, 0.12, 0.91, 0.25) if slices else (0.07, 0.3, 0.91, 0.62))
    ax.stairs(coverage, np.arange(len(coverage) + 1) + 0.5, fill=True, color=BLUE)
    ax.axhline(minimum, color=VERMILION, linestyle="--", linewidth=1)
    ax.set(xlabel="Region", ylabel="Coverage", xlim=(0.5, len(coverage) + 0.5), ylim=(0, 1), yticks=[0, 0.5, 1])
    return figure


def _mosaic(slices: list[Array]) -> Array:
    """Put (image, labels) slices side by side, enlarged so that the regions' borders are thin lines."""
    height = max(cut.shape[1] for cut in slices)
    padded = []
    for cut in slices:
        spare = height - cut.shape[1]
        padded.append(np.pad(cut, ((0, 0), (spare // 2, spare - spare // 2), (1, 1))))
    zoom = max(1, _MOSAIC_PIXELS // height)
    image, labels = np.nan_to_num(np.concatenate(padded, axis=2)).repeat(zoom, axis=1).repeat(zoom, axis=2)
    brightness = np.clip(image / (np.percentile(np.abs(image), 99) or 1), 0, 1)
    grey = (brightness * (_GREYS - 1)).round().astype(np.uint8) * (256 // _GREYS)
    colour = np.stack([grey] * 3, axis=2)
    is_border = (labels != np.roll(labels, 1, axis=0)) | (labels != np.roll(labels, 1, axis=1))
    colour[is_border] = _BORDER_RGB
    return colour


def _signals(series: Series, preview: dict[str, Array], threshold: float) -> Figure:
    carpets = {"Before denoising": preview["raw"]} if "raw" in preview else {}
    carpets["After denoising" if carpets else "Time series"] = series
    motion = np.isfinite(preview.get("displacement", [])).any()
    heights = [0.7] * int(motion) + [1.3] * len(carpets)
    total = sum(heights) + 0.3 * len(heights) + 0.5
    figure = Figure(figsize=(WIDTH, total))
    spacing = {"left": 0.07, "right": 0.98, "top": 1 - 0.25 / total, "bottom": 0.45 / total, "hspace": 0.3}
    axes = figure.subplots(len(heights), squeeze=False, height_ratios=heights, gridspec_kw=spacing)[:, 0]
    if motion:
        frames = np.arange(1, len(preview["displacement"]) + 1)
        censored = np.isin(frames, 1 + np.flatnonzero(np.isnan(series).all(axis=1)))
        axes[0].plot(frames, preview["displacement"], color=BLUE, linewidth=0.8)
        axes[0].plot(frames[censored], preview["displacement"][censored], ".", color=VERMILION)
        axes[0].axhline(threshold or np.nan, color=GREY, linestyle="--", linewidth=1)
        axes[0].set(
            title="Head motion; dots are censored frames",
            ylabel="FD (mm)",
            xlim=(0.5, len(frames) + 0.5),
            ylim=(0, None),
        )
    for ax, (title, values) in zip(axes[int(motion) :], carpets.items(), strict=True):
        plot_carpet(values, ax).set_title(title, y=1)
    for ax in axes[:-1]:
        ax.set(xticks=[], xlabel="")
    return figure


def _networks(output_dir: Path, record: ScanRecord) -> Figure:
    def read(stat: str) -> Array:
        return read_network(output_dir, record, stat)

    settings = record.provenance.networks
    views = {VIEWS[name].title.capitalize(): read(VIEWS[name].stat) for name in settings.views}
    if not record.note:  # a note says why there is no fused network
        views["Fused"] = read(layout.FUSED)
    lags = {f"Lag {lag_text(pair)}": read(layout.coactivity_stat(pair)) for pair in settings.coactivity_intervals}
    lags = {title: values / (np.nanmean(values) or 1) for title, values in lags.items()}
    rows = [
        list(group.items())[start : start + _PANELS_IN_A_ROW]
        for group in (views, lags)
        for start in range(0, len(group), _PANELS_IN_A_ROW)
    ]
    figure = Figure(figsize=(WIDTH + 0.5, 1.9 * len(rows)))
    for number, row in enumerate(rows):
        for column, (title, values) in enumerate(row):
            left, width = 0.04 + 0.189 * column, 0.132  # as shares of the figure
            bottom, height = (len(rows) - number - 0.84) / len(rows), 0.66 / len(rows)
            ax = figure.add_axes((left, bottom, width, height))
            shared = title in lags  # these have one colour scale
            plot_network(
                values,
                ax,
                limit=_STRONGEST_COACTIVITY if shared else None,
                colorbar=not shared or column == len(row) - 1,
                most_pixels=_NETWORK_PIXELS,
            )
            ax.set_title(shortened(title), y=1, size=9)
            ax.set_xlabel("Region", labelpad=-8)
            ax.set_ylabel("" if column else "Region", labelpad=-14)
            ax.set_yticks([] if column else ax.get_yticks())
    return figure
