"""Tell a dataset that was moved or updated from another study that has the same IDs."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fbnapp.derivatives import layout
from fbnapp.derivatives.records import ScanRecord, read_record
from fbnapp.derivatives.stamps import Origin, State
from fbnapp.errors import InputError, listing


class StudyCheck:
    """The dataset is a record's own if it is the same folder, or still holds a scan that was read along with it."""

    def __init__(self, root: Path, output_dir: Path) -> None:
        self.root, self.output_dir = root, output_dir
        self._accepted: set[Origin | None] = set()

    def refuse_another_study(self, record: ScanRecord) -> None:
        """Raise if the record's results were made from another dataset's files."""
        if not record.usable_runs or record.origin in self._accepted:
            return
        if not (self._has_its_scan(record) or self._is_its_folder(record) or self._has_its_peers(record)):
            raise InputError(
                f"{self.output_dir}: its results seem to be of another study. The data of "
                f"sub-{record.entities['subject']} in {self.root} are not known to be those that were read, and nor "
                "are anyone else's. Choose another OUTPUT_DIR, or use --overwrite to replace the results."
            )
        if record.origin:
            self._accepted.add(record.origin)

    def _has_its_scan(self, record: ScanRecord) -> bool:
        return State.SAME in record.source_states(self.root).values()

    def _is_its_folder(self, record: ScanRecord) -> bool:
        origin = Origin.of(self.root)
        # An inode number alone is weak evidence, which will do only where there is nobody else to compare.
        return record.origin == origin and bool(origin.landmark or len(layout.subjects_in(self.output_dir)) == 1)

    def _has_its_peers(self, record: ScanRecord) -> bool:
        if record.origin is None:
            if any(map(self._has_its_scan, _records(self.output_dir))) or self._has_the_sizes_of_format_1():
                self._accepted.add(None)
            return None in self._accepted
        folder, peers = record.origin.folder, _records(self.output_dir)
        if folder != Origin.of(self.root).folder:  # then only those that may have come from the same folder count
            peers = (peer for peer in peers if peer.origin is None or peer.origin.folder == folder)
        return any(map(self._has_its_scan, peers))

    def _has_the_sizes_of_format_1(self) -> bool:
        """Format 1 has no checksums. Sizes can tell too, if most agree and they are not all the same anyway."""
        matching, changed = [], 0
        for record in _records(self.output_dir):
            for source, state in record.source_states(self.root).items():
                changed += state is State.CHANGED
                if state is State.UNKNOWN and (stamp := record.inputs[source]):
                    matching.append(stamp.size)
        return len(matching) > changed and (len(matching) == 1 or len(set(matching)) > 1)


def note_on_orphans(root: Path, output_dir: Path, planned: set[Path]) -> str | None:
    """Name the stored scans whose input is gone. ``planned`` holds the records that are known to have theirs."""
    orphans = [
        record.names(output_dir).stem
        for record in _records(output_dir, planned)
        if State.GONE in record.source_states(root, quickly=True).values()
    ]
    if not orphans:
        return None
    return (
        f"{root} does not hold the input of {listing(orphans, 30)}. Their results stay in {output_dir} until you "
        "delete them, and the group level leaves them out."
    )


def _records(output_dir: Path, skipped: set[Path] | None = None) -> Iterator[ScanRecord]:
    for subject in layout.subjects_in(output_dir):
        for path in layout.record_paths(output_dir, subject):
            if path not in (skipped or ()):
                with suppress(InputError):  # a damaged record is named when its own scan is done or analysed
                    yield read_record(path)
