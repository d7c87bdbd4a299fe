# Deploys to production, and commits the ids of the rules that it creates.
# Let job tokens push to this repository, under Settings > CI/CD > Job token permissions.
# After an edit, run `shakedown validate --check pipeline`.

.write-back:
  script:
    - &write-back |
      @WRITE_BACK@

deploy_production:
  stage: deploy
  image: python:3.12
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  resource_group: opentide-production
  variables:
    GIT_DEPTH: "0"
    OPENTIDE_BRANCH: $CI_DEFAULT_BRANCH
    OPENTIDE_REMOTE: https://gitlab-ci-token:${CI_JOB_TOKEN}@${CI_SERVER_HOST}/${CI_PROJECT_PATH}.git
    OPENTIDE_WORKSPACE: @WORKSPACE@
    OPENTIDE_STARTED: $CI_PROJECT_DIR/.git/opentide-started-$CI_JOB_ID
  before_script:
    - pip install opentide==0.17.2
  script:
    - cd "$OPENTIDE_WORKSPACE" || exit
    - |
      @OVERLAY@
    - opentide deploy --dry-run --strategy RELEASE --skip-unconfigured
    - touch "$OPENTIDE_STARTED"
    - opentide deploy --strategy RELEASE --skip-unconfigured || deploy_status=$?
    - rm "$OPENTIDE_STARTED"
    - *write-back
  # This covers a job that is cancelled during the deploy. GitLab skips it after a timeout,
  # and then the ids are only in the log.
  after_script:
    - test -f "$OPENTIDE_STARTED" || exit 0
    - cd "$OPENTIDE_WORKSPACE" || exit
    - *write-back
