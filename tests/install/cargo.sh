# shellcheck shell=bash
# `cargo install`, which leaves the command alone, and so each place where it may unpack its collector.

# A repository of the working tree, which need not be committed.
origin=$CHECKOUT/target/install-origin
rm -rf "$origin"
git init --quiet "$origin"
git -C "$CHECKOUT" ls-files -z --cached --others --exclude-standard |
    tar -C "$CHECKOUT" --null --files-from=- --ignore-failed-read -c | tar -C "$origin" -x
git -C "$origin" add --all --force
git -C "$origin" -c user.name=check -c user.email= commit --quiet --no-gpg-sign --message "The working tree"

# It borrows the dependencies that `cargo build --release` has compiled, but none of our own crates:
# cargo never looks for changes in a git checkout, and would take them for fresh.
build=$SCRATCH/build
mkdir "$build"
[[ ! -d $CHECKOUT/target/release ]] || cp -a "$CHECKOUT/target/release" "$build"
cargo clean --quiet --release --workspace --manifest-path "$origin/Cargo.toml" --target-dir "$build"
cargo install --locked --git "file://$origin" --root cargo --target-dir "$build"
rm -rf "$build"
PATH=$SCRATCH/cargo/bin:$PATH
as_new_user

ranks=$(seq 64 | xargs -P 64 -I {} gpucollect lib-path | uniq -c)
expect "64 ranks at once get one library" "* 64 $HOME/.cache/gpucollect/*/libgpucollect.so" "$ranks"
library=$(gpucollect lib-path)
expect "only its owner can reach it" 700 "$(stat -c %a "$HOME/.cache/gpucollect")"
records_and_compares "cargo install" programs recorded gpucollect
truncate -s 4096 "$library"
records_and_compares "a damaged cache" programs preloaded gpucollect

export TMPDIR=$SCRATCH/tmp
mkdir "$TMPDIR" "a home" locked
in_temporary="*warning: *temporary folder*"$'\n'"$TMPDIR/gpucollect-$EUID/*"
expect "XDG_CACHE_HOME comes first" "$SCRATCH/cache/gpucollect/*" "$(XDG_CACHE_HOME=$SCRATCH/cache gpucollect lib-path)"
expect "a missing home" "$in_temporary" "$(HOME=$SCRATCH/none gpucollect lib-path 2>&1)"
[[ ! -e none ]] || fail "a missing home was created"
HOME="$SCRATCH/a home" records_and_compares "a home with a space" programs recorded gpucollect
for option in noexec ro size=64k; do
    # shellcheck disable=SC2016 # the inner shell expands them
    found=$(HOME=$SCRATCH/locked unshare --map-current-user --keep-caps --mount \
        bash -c 'mount -t tmpfs -o "$0" none "$HOME" && gpucollect lib-path' "$option" 2>&1)
    expect "a home mounted $option" "$in_temporary" "$found"
done

# Whatever an upgrade left behind must not record for a newer command.
mkdir cargo/lib
printf 'another version!' >stamp
objcopy --update-section .gpucollect.source=stamp "$library" cargo/lib/libgpucollect.so
expect "a stale library is passed over" "$library" "$(gpucollect lib-path)"
expect "and doctor names it" "*cargo/lib/libgpucollect.so: it is not the one*" "$(gpucollect doctor --format json)"
strip "$library" -o cargo/lib/libgpucollect.so
expect "a stripped library is taken" "$SCRATCH/cargo/lib/libgpucollect.so" "$(gpucollect lib-path)"
