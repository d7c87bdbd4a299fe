//! Who may do what, decided from stored records alone.

use super::clock::Moment;
use super::records::{Actor, Grant, Protection, Repository, Role, Run, Scope, Source};
use super::refusal::{Refusal, Result};

#[derive(Clone)]
pub enum Principal {
    /// A person, who is an approver wherever the policy names their role.
    User(String),
    Workflow(Box<Grant>),
    /// Platform staff. No token yields this one.
    Operator,
}

impl Principal {
    pub fn actor(&self) -> Actor {
        match self {
            Self::User(_) => Actor::User,
            Self::Workflow(_) => Actor::Workflow,
            Self::Operator => Actor::Operator,
        }
    }

    /// The person who answers for this principal.
    pub fn person(&self) -> Option<&str> {
        match self {
            Self::User(user) => Some(user),
            Self::Workflow(grant) => Some(&grant.issuer),
            Self::Operator => None,
        }
    }

    pub fn grant(&self) -> Option<&Grant> {
        match self {
            Self::Workflow(grant) => Some(grant),
            _ => None,
        }
    }
}

/// A principal in front of one repository.
#[derive(Clone)]
pub struct Caller {
    pub principal: Principal,
    pub repository: Repository,
    /// The role held now by the person who answers for the principal.
    pub role: Option<Role>,
}

#[derive(Clone, Copy)]
pub enum Action<'a> {
    Read,
    Configure,
    Request {
        environment: &'a str,
        source: &'a Source,
    },
    Cancel(&'a Run),
    Decide(&'a Run, &'a Protection),
    Publish(&'a Source),
    Issue(&'a [Scope]),
    Revoke,
    Reconcile,
}

pub fn require(allowed: bool, otherwise: &'static str) -> Result<()> {
    if allowed {
        Ok(())
    } else {
        Err(Refusal::Forbidden(otherwise))
    }
}

pub fn authorize(caller: &Caller, action: Action<'_>) -> Result<()> {
    match &caller.principal {
        Principal::User(user) => authorize_user(caller, user, action),
        Principal::Workflow(grant) => authorize_workflow(caller, grant, action),
        Principal::Operator => require(
            matches!(action, Action::Read | Action::Cancel(_) | Action::Reconcile),
            "operator_is_not_tenant",
        ),
    }
}

fn writes(role: Option<Role>) -> Result<()> {
    require(
        role.is_some_and(|role| role != Role::Viewer),
        "not_writable",
    )
}

/// Policy and evidence are what hold a contributor back, so they are out of a contributor's hands.
fn administers(role: Option<Role>) -> Result<()> {
    require(
        matches!(role, Some(Role::Owner | Role::Maintainer)),
        "not_writable",
    )
}

fn authorize_user(caller: &Caller, user: &str, action: Action<'_>) -> Result<()> {
    let role = caller.role;
    if role.is_none() && !caller.repository.public {
        return Err(Refusal::NotFound("repository"));
    }
    match action {
        Action::Read => Ok(()),
        Action::Configure | Action::Publish(_) => administers(role),
        Action::Issue(scopes) if scopes.contains(&Scope::Checks) => administers(role),
        Action::Request { .. } | Action::Cancel(_) | Action::Issue(_) | Action::Revoke => {
            writes(role)
        }
        Action::Decide(run, protection) => {
            let role = role.ok_or(Refusal::Forbidden("not_a_member"))?;
            require(protection.approver_roles.contains(&role), "not_an_approver")?;
            require(
                !protection.separation_of_duties || run.request.requester != user,
                "self_approval",
            )
        }
        Action::Reconcile => Err(Refusal::Forbidden("not_an_operator")),
    }
}

fn authorize_workflow(caller: &Caller, grant: &Grant, action: Action<'_>) -> Result<()> {
    let at_home = grant.repository == caller.repository.name;
    if !caller.repository.public && (!at_home || caller.role.is_none()) {
        return Err(Refusal::NotFound("repository"));
    }
    require(at_home, "cross_repository")?;
    let holds = |scope| require(grant.scopes.contains(&scope), "grant_scope");
    match action {
        Action::Read => Ok(()),
        Action::Request {
            environment,
            source,
        } => {
            let bound_to = grant.environment.as_deref();
            require(
                bound_to.is_none_or(|name| name == environment),
                "cross_environment",
            )?;
            holds(Scope::Request)?;
            same_context(&grant.source, source)?;
            writes(caller.role)
        }
        Action::Publish(source) => {
            holds(Scope::Checks)?;
            same_context(&grant.source, source)?;
            administers(caller.role)
        }
        Action::Cancel(run) => {
            holds(Scope::Request)?;
            require(
                run.request.grant_id.as_ref() == Some(&grant.id),
                "cross_repository",
            )
        }
        Action::Configure | Action::Issue(_) | Action::Revoke => {
            Err(Refusal::Forbidden("not_writable"))
        }
        Action::Decide(..) => Err(Refusal::Forbidden("operator_is_not_tenant")),
        Action::Reconcile => Err(Refusal::Forbidden("not_an_operator")),
    }
}

/// A field that is left out does not match.
fn same_context(bound: &Source, stated: &Source) -> Result<()> {
    require(stated.reference == bound.reference, "source_ref_mismatch")?;
    require(
        stated.workflow == bound.workflow,
        "source_workflow_mismatch",
    )?;
    require(
        stated.workflow_run_id == bound.workflow_run_id,
        "workflow_run_mismatch",
    )
}

pub fn grant_is_live(grant: &Grant, now: Moment) -> bool {
    grant.revoked_at.is_none() && now < grant.expires_at
}

/// Whether whoever made a request could still make it.
pub fn still_stands(requester: &Caller, now: Moment) -> Result<()> {
    let grant = requester.principal.grant();
    require(
        grant.is_none_or(|grant| grant_is_live(grant, now)),
        "grant_expired",
    )?;
    writes(requester.role)
}
