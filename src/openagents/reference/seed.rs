//! The repositories and people that the host starts with, since no route creates them.

use std::collections::BTreeMap;

use uuid::Uuid;

use super::plane::{Plane, fresh_secret, sha256};
use super::records::{Member, PersonalToken, Repository, Role};
use super::refusal::Result;

pub const PRIVATE: &str = "harbor/ledger";
pub const PUBLIC: &str = "harbor/website";
pub const FOREIGN: &str = "quay/atlas";

const REPOSITORIES: [(&str, &str); 3] = [
    ("private", PRIVATE),
    ("public", PUBLIC),
    ("foreign", FOREIGN),
];

const MEMBERS: [(&str, &str, Role); 7] = [
    (PRIVATE, "owner", Role::Owner),
    (PRIVATE, "maintainer", Role::Maintainer),
    (PRIVATE, "second_maintainer", Role::Maintainer),
    (PRIVATE, "contributor", Role::Contributor),
    (PRIVATE, "viewer", Role::Viewer),
    (PUBLIC, "owner", Role::Owner),
    (FOREIGN, "stranger", Role::Owner),
];

/// Tokens by their key in a target file.
pub type Tokens = BTreeMap<&'static str, String>;

fn commits(repository: &str) -> Vec<String> {
    ["first", "second"]
        .map(|commit| sha256(&[repository, commit])[..40].to_owned())
        .into()
}

/// Stores the repositories and members, and mints a token for each. Earlier tokens stay valid.
pub fn plant(plane: &Plane) -> Result<Tokens> {
    plane.transact(|txn| {
        for (_, name) in REPOSITORIES {
            txn.db.put(&Repository {
                name: name.into(),
                public: name == PUBLIC,
                commits: commits(name),
            })?;
        }
        let mint = |user: &str, scope: &str| {
            let token = format!("oa_pat_{}.{}", Uuid::new_v4(), fresh_secret());
            let record = PersonalToken {
                token_hash: sha256(&[&token]),
                user: user.into(),
                scopes: vec![scope.into()],
            };
            txn.db.insert(&record).map(|()| token)
        };
        let mut tokens = Tokens::from([("forge_only", mint("owner", "forge:write")?)]);
        for (repository, user, role) in MEMBERS {
            txn.db.put(&Member {
                repository: repository.into(),
                user: user.into(),
                role,
            })?;
            if !tokens.contains_key(user) {
                tokens.insert(user, mint(user, "deployments:write")?);
            }
        }
        Ok(tokens)
    })
}

/// The target file that describes this host to the suite.
pub fn target_file(tokens: &Tokens, worker: bool) -> String {
    let repositories = REPOSITORIES.map(|(key, name)| {
        format!(
            "\n[repos.{key}]\nname = {name:?}\ncommits = {:?}\n",
            commits(name)
        )
    });
    let tokens: String = tokens
        .iter()
        .map(|(key, token)| format!("{key} = {token:?}\n"))
        .collect();
    format!(
        "worker = {worker}\n{}\n[tokens]\n{tokens}",
        repositories.concat()
    )
}
