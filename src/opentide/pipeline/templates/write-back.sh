set -euo pipefail
state=.opentide/states/deployment
status=${deploy_status:-0}
export GIT_AUTHOR_NAME=opentide GIT_AUTHOR_EMAIL=opentide@localhost
export GIT_COMMITTER_NAME=opentide GIT_COMMITTER_EMAIL=opentide@localhost

commit_state() {
  [ -d "$state" ] || mkdir -p "$state"
  # Forced, because a shard that Git ignores is still the only record of an id.
  git add --all --force -- "$state"
  git commit --quiet --allow-empty --message "Record the production deployment [skip ci]"
}

# shellcheck disable=SC2317,SC2329 # The trap calls it.
recover() {
  echo "These ids did not reach $OPENTIDE_BRANCH. Record them before the next deploy." >&2
  git --no-pager diff "$commit^" "$commit" -- "$state" >&2 || true
  git push "$OPENTIDE_REMOTE" "$commit:refs/opentide/deployment-state/$commit" || true
}

# The overlay gets a commit of its own, so that the next one holds only this run's changes.
git diff --cached --quiet || git commit --quiet --message "Take the state of $OPENTIDE_BRANCH"
commit_state
commit=$(git rev-parse HEAD)
trap recover EXIT

promoted=()
while IFS= read -r -d '' file; do
  promoted+=(--file "$file")
done < <(git diff -z --name-only --relative -- @RULES@)
if [ "${#promoted[@]}" -gt 0 ]; then
  if opentide validate --strict "${promoted[@]}"; then
    git commit --quiet --amend --no-edit --allow-empty -- @RULES@
    commit=$(git rev-parse HEAD)
  else
    echo "The deploy left rule files that do not validate. Only the ids are committed." >&2
    status=1
  fi
fi

attempt=1
until git diff --quiet HEAD^ HEAD || git push --quiet "$OPENTIDE_REMOTE" "HEAD:refs/heads/$OPENTIDE_BRANCH"; do
  [ "$attempt" -lt 5 ] || exit 1
  attempt=$((attempt + 1))
  git fetch --quiet --no-tags origin "$OPENTIDE_BRANCH"
  git reset --quiet --hard
  if ! git rebase --quiet --onto FETCH_HEAD "$commit^" "$commit"; then
    git rebase --abort
    git reset --quiet --hard FETCH_HEAD
    replayed=0
    report=$(opentide deploy replay-state "$commit" 2>&1) || replayed=$?
    printf '%s\n' "$report" >&2
    case $report in
      # Two runs created one rule. Publish our id, then fail so that someone removes the other.
      *[Dd]eployment?state?conflict*) status=1 ;;
      *) [ "$replayed" -eq 0 ] || exit 1 ;;
    esac
    commit_state
    if [ "${#promoted[@]}" -gt 0 ]; then
      echo "After a conflict only the ids are committed. Promote the rules again." >&2
      status=1
    fi
  fi
done
trap - EXIT
exit "$status"
