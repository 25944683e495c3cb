#!/usr/bin/env bash
# Build the Dockerfile, and run both levels on a simulated study: outside the image, under buildah, under Apptainer.
# BUILD_CACHE names a folder in which to keep the base system and Apptainer between runs.
. "$(dirname "$0")/common.sh"
limit_mb=1200 user=1234
cache=${BUILD_CACHE:-$scratch}
image=localhost/fbnapp data=$scratch/data

need_root
need_packages buildah debootstrap
if ! command -v apptainer >/dev/null; then
    command -v micromamba >/dev/null || fail "install Apptainer, or micromamba to fetch it from conda-forge"
    [ -d "$cache/apptainer" ] || quietly micromamba create -y -p "$cache/apptainer" -c conda-forge apptainer
    PATH=$PATH:$cache/apptainer/bin
fi
buildah() { command buildah --storage-driver vfs --root "$scratch/storage" --runroot "$scratch/run" "$@"; }
export BUILDAH_ISOLATION=chroot

step "Build, on a Debian base that needs no image registry"
if [ ! -d "$cache/rootfs" ]; then
    quietly debootstrap --variant=minbase --include=ca-certificates bookworm "$cache/draft"
    rm -rf "$cache"/draft/var/cache/apt/* "$cache"/draft/var/lib/apt/lists/*
    mv "$cache/draft" "$cache/rootfs"
fi
base=$(buildah from scratch)
quietly buildah add "$base" "$cache/rootfs" /
quietly buildah commit --rm "$base" localhost/base
# The host's certificates and pip settings are mounted, so that they do not enter the image.
pip config list | sed -nE "s/^[^.]*\.((index-url|proxy)=)'(.*)'$/\1\3/p" | awk -F= '!seen[$1]++' >"$scratch/pip.ini"
printf '[global]\ncert=/run/host/ca.crt\n' | cat - "$scratch/pip.ini" >"$scratch/pip.conf"
quietly buildah bud --pull-never --build-arg BASE=localhost/base --build-arg "REVISION=$(git rev-parse HEAD)" \
    -v /etc/ssl/certs/ca-certificates.crt:/run/host/ca.crt:ro -v "$scratch/pip.conf:/etc/pip.conf:ro" -t $image .
container=$(buildah from --pull-never $image)
root=$(buildah mount "$container")
size_mb=$(du -s --block-size=MB "$root" | cut -d M -f 1)
echo "Unpacked size: $size_mb MB"
[ "$size_mb" -lt $limit_mb ] || fail "the image is past $limit_mb MB"
mapfile -t entry_point < <(buildah inspect -f '{{range .OCIv1.Config.Entrypoint}}{{println .}}{{end}}' $image | grep .)

step "Outside the image"
simulate_study "$data"
# The image sees none of the host's variables, and some, such as OPENBLAS_CORETYPE, change the last digits.
for level in participant group; do
    quietly env -i PATH="$PATH" HOME="$HOME" fbnapp "$data" "$scratch/outside" $level --no-reports
done

# Print the folder that a run writes to, once it is there for the user.
output_of() { install -d -o $user -g $user "$scratch/$1" && echo "$scratch/$1"; }
compare() {
    [ "$(find "$1" -maxdepth 1 -name 'sub-*.html' -user $user | wc -l)" = 40 ] || fail "participant reports are missing"
    [ -s "$1/group/main/report.html" ] || fail "the group report is missing"
    diff "$scratch/outside/group/main/metrics.tsv" "$1/group/main/metrics.tsv" || fail "the metrics differ"
    echo "41 reports, and $(tail -n +2 "$1/group/main/metrics.tsv" | wc -l) metrics identical to those outside"
}

step "buildah: user $user, no network, no HOME, read-only root, /tmp and input"
out=$(output_of buildah)
mkdir "$root/data" "$root/out" "$root/check"
chmod 755 "$root/tmp" "$root/var/tmp" # buildah has no --read-only, but now the user can write nowhere in the root
in_buildah() {
    unshare --net buildah --storage-driver vfs --root "$scratch/storage" --runroot "$scratch/run" \
        run --user $user:$user --env HOME=/nonexistent \
        -v "$data:/data:ro" -v "$out:/out" -v "$scratch/check:/check:ro" "$container" -- "$@"
}
install -D deploy/probe_image.py "$scratch/check/probe_image.py"
in_buildah python /check/probe_image.py /data
for level in participant group; do quietly in_buildah "${entry_point[@]}" /data /out $level; done
compare "$out"

user=65534 # nobody: Apptainer wants a user who is in /etc/passwd
step "Apptainer: user $user, no network, --cleanenv --no-home"
quietly buildah push $image "docker-archive:$scratch/image.tar"
APPTAINER_CACHEDIR=$scratch/apptainer-cache quietly apptainer build --sandbox "$scratch/sandbox" "docker-archive:$scratch/image.tar"
out=$(output_of apptainer-out)
as_user() {
    unshare --net setpriv --reuid $user --regid $user --clear-groups \
        env -i -C / HOME=/nonexistent PATH="$(dirname "$(command -v apptainer)"):/usr/bin:/bin" "$@"
}
options=(--cleanenv --no-home -B "$data:/data:ro" -B "$out:/out" -B "$scratch/check:/check:ro" "$scratch/sandbox")
as_user apptainer exec "${options[@]}" python /check/probe_image.py /data
for level in participant group; do quietly as_user apptainer run "${options[@]}" /data /out $level; done
compare "$out"

step "The scripts of fbnapp-slurm under Apptainer, with awkward names and OUTPUT_DIR inside the read-only input"
raw=$scratch/$'a "raw" study\'s $HOME, 100%: x' table=$scratch/tables/people.tsv
mkdir -p "$raw/derivatives" "$scratch/tables"
mv "$data" "$raw/derivatives/fmriprep"
mv "$raw/derivatives/fmriprep/participants.tsv" "$table"
out=$raw/derivatives/fbnapp
fbnapp-slurm "$raw" "$out" --dry-run --max-array-size 40 --image "$scratch/sandbox" -- --participants-file "$table" \
    --participant-label $(seq -w 1 12) --cv-folds 3 --n-permutations 0 --no-reports
chown -R $user:$user "$out"
for task in $(seq 0 11); do
    quietly as_user SLURM_ARRAY_TASK_ID="$task" SLURM_CPUS_PER_TASK=1 bash "$out"/logs/slurm/*/participant.sbatch
done
quietly as_user SLURM_CPUS_PER_TASK=1 bash "$out"/logs/slurm/*/group.sbatch
[ "$(cut -f 2 "$out/group/main/participants.tsv" | grep -ci true)" = 12 ] || fail "not all 12 participants are included"
echo "12 participants reached the group analysis"
step Passed
