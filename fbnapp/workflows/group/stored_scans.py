"""A study's time series as the participant level stored them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from fbnapp.analysis.provenance import RunRecord
from fbnapp.analysis.scans import AtlasRegions, AtlasScans, Session
from fbnapp.arrays import Network
from fbnapp.derivatives.description import read_atlas
from fbnapp.derivatives.layout import FUSED
from fbnapp.derivatives.records import ScanRecord
from fbnapp.derivatives.scans import read_network, read_region_names, read_series
from fbnapp.errors import InputError, listing
from fbnapp.inputs.entities import stem
from fbnapp.networks import VIEWS
from fbnapp.networks.scans import ScanNetworks, common_tr
from fbnapp.networks.settings import Networks
from fbnapp.regions import all_region_numbers, named_region
from fbnapp.workflows.group.sources import refuse_changed_input


class StoredSession(Session):
    """A scan's record, with those of its usable runs that are selected."""

    def __init__(self, output_dir: Path, record: ScanRecord, runs: list[RunRecord]) -> None:
        self.output_dir, self.record, self.runs, self.name = output_dir, record, runs, stem(record.entities)

    def __getitem__(self, entity: str) -> str | None:
        return self.record.entities.get(entity)

    def fingerprint(self) -> str:
        return self.record.fingerprint()

    def open(self, regions: list[str]) -> ScanNetworks:
        series = [read_series(self.output_dir, self.record, run, regions)[0] for run in self.runs]
        return ScanNetworks(series, common_tr([run.tr for run in self.runs]), partial(self._stored_network, regions))

    def _stored_network(self, regions: list[str], name: str, settings: Networks) -> Network | None:
        """Read the networks that cost more to compute than to read, if they are of these runs and settings."""
        record, made_with = self.record, self.record.provenance.networks
        if record.has_only_series or self.runs != record.usable_runs:
            return None
        if name == FUSED:
            is_stored = settings == made_with and not record.note  # a note says why there is no fused network
            return read_network(self.output_dir, record, FUSED, regions) if is_stored else None
        is_stored = name in made_with.views and settings.value_for(name) == made_with.value_for(name)
        if is_stored and VIEWS[name].penalised:
            return read_network(self.output_dir, record, VIEWS[name].stat, regions)
        return None


@dataclass(frozen=True)
class StoredScans(AtlasScans):
    """The chosen scans in one atlas."""

    sessions: Mapping[str, Sequence[StoredSession]]
    output_dir: Path
    input_dir: Path | None
    """The folder that holds the scans' input, if it was given."""

    def session_labels(self) -> dict[str, list[str]]:
        """Return each participant's sessions. Scans without that entity have none."""
        return {s: [label for session in own if (label := session["session"])] for s, own in self.sessions.items()}

    @cached_property
    def size(self) -> int:
        return len(read_region_names(self.output_dir, next(iter(self.sessions.values()))[0].record))

    def regions_of(self, subjects: Sequence[str]) -> AtlasRegions:
        records = [session.record for subject in subjects for session in self.sessions[subject]]
        if self.input_dir:
            refuse_changed_input(self.input_dir, records)
        return _common_regions(self.output_dir, records, self.provenance.atlas)


def _common_regions(output_dir: Path, records: list[ScanRecord], atlas: str) -> AtlasRegions:
    """Return the regions in their commonest order, and those that each table lacks. Name anyone who has others."""
    headers = [read_region_names(output_dir, record) for record in records]
    usual = Counter(headers).most_common(1)[0][0]
    by_the_atlas = any(run.numbered_regions for record in records for run in record.runs)
    numbers = all_region_numbers(set(headers)) if by_the_atlas else []
    absent: dict[str, set[str]] = {}
    odd = []
    for record, names in zip(records, headers, strict=True):
        if set(names) != set(numbers or usual):
            read_series(output_dir, record, record.usable_runs[0])  # a damaged file is refused as such
            absent.setdefault(record.entities["subject"], set()).update(set(numbers) - set(names))
            odd.append(f"sub-{record.entities['subject']} ({len(names)} regions)")
    if odd and not numbers:
        raise InputError(
            f"{output_dir}: the regions of {listing(odd)} are not the {len(usual)} that the others have. "
            "Mend their tables, or leave them out with --exclude participant_id=ID."
        )
    described = {region.name: region for region in read_atlas(output_dir, atlas)}
    regions = [described.get(name) or named_region(index, name) for index, name in enumerate(numbers or usual, 1)]
    if not any(region.network for region in regions):  # an earlier version knew fewer kinds of name
        regions = [replace(region, network=named_region(region.index, region.name).network) for region in regions]
    return AtlasRegions(regions, absent)
