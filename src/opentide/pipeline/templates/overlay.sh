# A newer run may have recorded ids that this commit does not have yet.
set -euo pipefail
state=.opentide/states/deployment
git fetch --quiet --no-tags origin "$OPENTIDE_BRANCH"
rm -rf -- "$state"
git rm -r --quiet --cached --ignore-unmatch -- "$state"
if git cat-file -e "FETCH_HEAD:./$state" 2>/dev/null; then
  git checkout FETCH_HEAD -- "$state"
fi
