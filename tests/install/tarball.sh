# shellcheck shell=bash
# The tarball, as a centre installs it: unpacked anywhere, with its modulefile linked into a tree.

arch=$(uname -m)
compilers=${XDG_CACHE_HOME:-$HOME/.cache}/gpucollect-tools/gcc-$arch
as_new_user
tar -xzf "$CHECKOUT"/target/dist/gpucollect-*-"$arch"-linux.tar.gz
prefix=$(echo "$SCRATCH"/gpucollect-*-linux)
mkdir -p modules/gpucollect
ln -s "$prefix"/share/modulefiles/gpucollect/* modules/gpucollect
eval "$(MODULEPATH=$SCRATCH/modules /usr/share/lmod/lmod/libexec/lmod bash load gpucollect)"

expect "the module gives the command" "$prefix/bin/gpucollect" "$(command -v gpucollect)"
expect "it takes the installed library" "$prefix/lib/libgpucollect.so" "$(gpucollect lib-path)"
records_and_compares "the tarball" programs recorded gpucollect
by_name() { LD_PRELOAD=libgpucollect.so GPUCOLLECT_OUTPUT=$1 "${@:2}"; }
records_and_compares "a preload by name" programs by_name gpucollect
[[ -z $(ls -A "$HOME") ]] || fail "something was written to the home folder"

guests=$CHECKOUT/tests/programs/guest
gcc -fopenacc -foffload=disable "$guests/annotated.c" -o annotated-c
gfortran -fopenacc -foffload=disable "$GPUCOLLECT_ROOT/include/gpucollect.f90" "$guests/annotated.f90" -o annotated-fortran
for program in annotated-c annotated-fortran; do
    recorded "$program.run" "./$program" >/dev/null
    expect "$program has its regions" '*"name": "solve"*' "$(gpucollect report "$program.run" --format json)"
done

expect "man has the command" "*compare*ENVIRONMENT*GPUCOLLECT_OUTPUT*" "$(man --warnings gpucollect 2>man.log)"
expect "man has each subcommand" "*--fail-above*" "$(man --warnings gpucollect-compare 2>>man.log)"
[[ ! -s man.log ]] || fail "$(cat man.log)"
for line in "bincode 2.0.1: MIT" "ctor " "Permission is hereby granted"; do
    grep -q "^$line" "$prefix/share/doc/gpucollect/THIRD-PARTY-NOTICES.txt" || fail "the notices lack $line"
done

# shellcheck disable=SC2016 # the inner shells expand them
{
    expect "bash completes" "--fail-above --fail-kernel-above" "$(bash -c 'source "$0/bash-completion/completions/gpucollect"
        COMP_WORDS=(gpucollect compare --fail) COMP_CWORD=2
        _gpucollect gpucollect --fail compare; echo "${COMPREPLY[*]}"' "$prefix/share")"
    expect "fish completes" "--fail-above*" \
        "$(XDG_DATA_DIRS=$prefix/share fish -c 'complete --do-complete "gpucollect compare --fail"')"
    expect "zsh loads its completion" "*--fail-above*" "$(zsh -fc 'fpath+=($0/zsh/site-functions)
        autoload compinit; compinit -uD; autoload +X $_comps[gpucollect]; which _gpucollect' "$prefix/share")"
}

# A real glibc 2.17, with its own loader, for the programs, the collector and the command.
sysroot=$compilers/$arch-conda-linux-gnu/sysroot
loader=$sysroot/lib64/ld-2.17.so
build_variants old-programs "$compilers/bin/$arch-conda-linux-gnu-gcc"
on_old_glibc=("$loader" --inhibit-cache --library-path "$sysroot/lib64:$compilers/lib")
old_command=("${on_old_glibc[@]}" "$prefix/bin/gpucollect")
# Started so, the command cannot tell where it is installed, and unpacks the library that it carries.
carried=$("${old_command[@]}" lib-path)
expect "the command carries a library" "$HOME/.cache/*" "$carried"
cmp "$carried" "$prefix/lib/libgpucollect.so"
traced_on_old_glibc() { LD_PRELOAD=$carried GPUCOLLECT_OUTPUT=$1 "${on_old_glibc[@]}" "${@:2}"; }
loaded=$(LD_TRACE_LOADED_OBJECTS=1 traced_on_old_glibc unused old-programs/openmp)
expect "the old loader takes the old glibc" "*libgpucollect.so*libc.so.6 => $sysroot/*" "$loaded"
records_and_compares "glibc 2.17" old-programs traced_on_old_glibc "${old_command[@]}"
