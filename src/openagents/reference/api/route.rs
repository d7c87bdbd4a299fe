//! The thirteen routes.

use http::{Method, StatusCode};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    ListEnvironments,
    PutEnvironment,
    ReadProtection,
    Request,
    ListRuns,
    ReadRun,
    Cancel,
    Decide,
    ListApprovals,
    ListEvents,
    Publish,
    Issue,
    Revoke,
}

/// Where a request is going.
#[derive(Clone)]
pub struct Address {
    pub route: Route,
    pub repository: String,
    /// The environment name or the id in the path, if the route has one.
    pub item: String,
}

impl Address {
    pub fn parse(method: &Method, path: &str) -> Option<Self> {
        let decode = |segment| percent_encoding::percent_decode_str(segment).decode_utf8_lossy();
        let decoded: Vec<_> = path
            .strip_prefix("/api/v1/repos/")?
            .split('/')
            .map(decode)
            .collect();
        let segments: Vec<&str> = decoded.iter().map(AsRef::as_ref).collect();
        let [owner, name, rest @ ..] = &segments[..] else {
            return None;
        };
        let route = match (method.as_str(), rest) {
            ("GET", ["deployment-environments"]) => Route::ListEnvironments,
            ("PUT", ["deployment-environments", _]) => Route::PutEnvironment,
            ("GET", ["deployment-environments", _, "protection"]) => Route::ReadProtection,
            ("POST", ["deployments"]) => Route::Request,
            ("GET", ["deployments"]) => Route::ListRuns,
            ("GET", ["deployments", _]) => Route::ReadRun,
            ("POST", ["deployments", _, "cancel"]) => Route::Cancel,
            ("POST", ["deployments", _, "approvals"]) => Route::Decide,
            ("GET", ["deployments", _, "approvals"]) => Route::ListApprovals,
            ("GET", ["deployments", _, "events"]) => Route::ListEvents,
            ("POST", ["deployment-checks"]) => Route::Publish,
            ("POST", ["deployment-workflow-grants"]) => Route::Issue,
            ("DELETE", ["deployment-workflow-grants", _]) => Route::Revoke,
            _ => return None,
        };
        let item = rest.get(1).copied().unwrap_or_default().into();
        Some(Self {
            route,
            repository: format!("{owner}/{name}"),
            item,
        })
    }
}

impl Route {
    pub fn success(self) -> StatusCode {
        match self {
            Self::Request => StatusCode::ACCEPTED,
            Self::Publish | Self::Issue => StatusCode::CREATED,
            _ => StatusCode::OK,
        }
    }
}
