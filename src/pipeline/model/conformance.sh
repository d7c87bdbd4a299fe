set -e; false && echo no; ! true; if false; then :; fi; { false && true; }; echo on; (false); echo no

set -e; f() { false; echo ignored; }; f || echo no; f && echo yes; f; echo no

set -e; x=$(false; echo kept); echo "$x"; f() { local y=$(false); echo masked; z=$(false); echo no; }; f

false | true; echo $?; set -o pipefail; false | true; echo "${PIPESTATUS[0]} ${PIPESTATUS[1]}"; false | true

trap 'echo "bye $?"' EXIT; (trap 'echo inner' EXIT; exit 3); echo $?; exit 4

trap 'exit 0' EXIT; false

set -e; trap 'echo trapped' ERR; f() { false; }; f

set -eE; trap 'echo trapped; exit 2' ERR; f() { false; }; f

set -u; echo "${a:-x} ${a-y} [${a:+z}]"; a=; echo "[${a-y}]" "${a:=w}" $a; echo "$missing"; echo no

a=(one "two words"); a+=(three); for i in "${a[@]}"; do echo "<$i>"; done; echo "${#a[@]} ${a[1]}"; printf '[%s]' ${a[@]} "${a[*]}"

e=(); set -- "${e[@]}"; echo $#; set -- "" a; echo $# "$2"; shift; echo "$@" ${e[@]+"${e[@]}"}

p=refs/heads/a/b.tar.gz; echo ${p#refs/} ${p##*/} ${p%.*} ${p%%.*} ${p:0:4} ${#p}

printf 'a b\0c\nd\0' | while IFS= read -r -d '' f; do echo "<$f>"; n=1; done; echo "[$n]"

while read -r f; do echo "<$f>"; done < <(printf 'a\0b\0'); mapfile -t -d '' m < <(printf 'a\0b\0'); echo "${m[1]}"

read -r a b <<< " 1 2  3"; echo "$a/$b"; x=$(printf 'a\0b'); echo "$x" $'\t.'

i=0; while ((i++ < 3)); do [ $i -eq 2 ] && continue; echo $i $((2 ** i % 5 + (i > 1))); done; set -e; j=0; ((j++)); echo no

for a in {1..2}; do for b in $(seq 2 3); do echo $a$b; break 2; done; done; for ((k = 0; k < 2; k += 1)); do echo $k; done

case "a b" in a|b) echo no ;; "a"\ [a-c]*) echo yes ;; *) echo no ;; esac; [[ abc == a* && ! -z x ]] && [[ abc != "a*" ]] && echo both

[ -n "" -o 1 -lt 2 ] && echo or; [ -d objects ] && [ ! -f objects ] && echo folder; test -s none || echo none; [ a -gt 1 ]; echo $?

v=1; cat <<END; cat <<-'RAW'
$v $(echo 2) \$
END
	$v
	RAW

v=1; export w=2; bash -c 'echo "[$v$w] $1"' - arg; v=3 bash -c 'echo $v'; echo $v; f() { local v=4; g; }; g() { echo $v; }; f; g

echo a > f; echo b >> f; cat < f; echo "$(< f)"; { echo out; echo err >&2; } 2>&1 > /dev/null | tee g; cat g

printf 'a b\0c\0' | xargs -0 -n1 echo -; printf '' | xargs -r echo no; printf 'x\ny\n' | xargs -I{} echo "<{}>"; echo 1 | xargs false

echo .opentide/states/*/[rd]*.json none*; shopt -s nullglob; echo none*; cp -R .opentide/states saved; rm -r .opentide; ls saved/deployment

for f in objects/rules/two*; do echo x > "$f"; done; echo x > objects/rules/settled.yaml; git diff --name-only; git diff -z --name-only -- objects | tr '\0' '|'

cd .opentide/states; rm deployment/retired.json; echo 1 > deployment/new.json; git add -u .; git diff --cached --name-status; git add -A .; git diff --staged --name-only --relative

d=.opentide/states/deployment; git rm -rq $d; git commit -qm b; git add $d; echo $?; git checkout HEAD -- $d; echo $?; git cat-file -e HEAD~1:$d && git checkout HEAD^ -- $d && git status --porcelain

echo 1 > a; git add a; git commit -qm b; git branch b; git reset -q --hard HEAD^; echo 2 > a; git add a; git commit -qm c; git rebase -q b >&2; echo $?; git rebase --abort; cat a; git rebase -q -X ours b; cat a; git rebase --abort

echo 1 > objects/rules/settled.yaml; git rebase -q HEAD || echo dirty; git stash -q; git diff --quiet; echo $?; git stash pop -q; git commit -qam b; git commit -qm c >&2; echo $?; git show HEAD:objects/rules/settled.yaml

echo a/{b,c}.d "{e,f}" {g}; p=a/b/a; echo ${p/a/x} ${p//a} ${p:2}; set -- 1 2 3; a=(x y z); echo "${@:2}" "${a[@]:1:1}"

f() { local -i n=1; n+=2; n=n*2; echo $n; }; f; n=1; n+=2; echo $n; expr 1 + 2; expr 1 - 1 || echo zero

echo 'echo "$BASH_SOURCE"; [ "$BASH_SOURCE" = "$0" ] || echo sourced' > lib.sh; . ./lib.sh; bash lib.sh

printf 'a b\nc\0d\0' | sed -z 's/^/--file=/' | tr '\0' '|'; echo a.a | sed -e 's,a,$b,g'

git branch --show-current; git symbolic-ref HEAD; echo 1 > a; git add -n a >&2; git diff --cached --quiet; echo $?; git add a; echo b | git commit -qF -; git rev-list --count HEAD^..; [ $(git log -1 --format=%H) = $(git rev-list -n 1 HEAD) ]

echo 1 > a; git add a; git commit -qm b; git branch b; git reset -q --hard HEAD^; git cherry-pick -n b; git status --porcelain; echo 2 > a; git commit -qam c; git rebase -q b >&2; git rebase --skip >&2; cat a; git branch --show-current

d=.opentide/states/deployment; git read-tree --prefix=$d/ -u HEAD:$d; echo $?; git rm -rq $d; git read-tree --prefix=$d/ -u HEAD:$d; ls $d; git status --porcelain

tar czf a.tgz .opentide/states; tar -cf b.tar -C objects rules/settled.yaml; rm -r .opentide/states/*/*; rmdir .opentide || echo full; rmdir .opentide/states/deployment; tar -xzf a.tgz; tar xf b.tar; ls .opentide/states/deployment; cat rules/*

n=0; echo $((n ? 1 : n + 2 > 1 ? 3 : 4)) $(( (n == 0 ? 5 : 6) * 2 )); seq 4 | tail -n +3; export A=1 B=2; env -u A C=3 bash -c 'echo "${A-none}$B$C"'
