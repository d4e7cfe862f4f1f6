//! The ways to the coordinator, in words. One that fails is a fault only if all do.

use gleaner_channel::{Finding, Level};
use gleaner_net::enrolment::Verdict;
use gleaner_net::{Obstacle, Survey};

pub fn verdict_in(surveys: &[Survey]) -> Option<&Verdict> {
    outcomes(surveys).find_map(Result::ok)
}

pub fn is_certificate_refused(surveys: &[Survey]) -> bool {
    outcomes(surveys).any(|outcome| matches!(outcome, Err(Obstacle::CertificateRefused)))
}

fn outcomes(surveys: &[Survey]) -> impl Iterator<Item = Result<&Verdict, &Obstacle>> {
    surveys.iter().flat_map(|survey| {
        let proxied = survey.proxy.as_ref().map(|outcome| outcome.as_ref().map(|(verdict, _)| verdict));
        [survey.udp.as_ref(), survey.tcp.as_ref()].into_iter().chain(proxied)
    })
}

pub fn describe(surveys: &[Survey]) -> Vec<Finding> {
    let level = if verdict_in(surveys).is_some() { Level::Warning } else { Level::Fault };
    match surveys {
        [] => vec![Finding::fault("lookup", "the coordinator has no address", "give it as HOST[:PORT]")],
        _ => surveys.iter().flat_map(|survey| describe_address(survey, level)).collect(),
    }
}

fn describe_address(survey: &Survey, level: Level) -> Vec<Finding> {
    let Survey { address, resolved, udp, tcp, proxy, .. } = survey;
    let failed = |step, obstacle: &Obstacle| {
        let (found, advice) = explain(obstacle, survey);
        Finding::new(level, step, format!("{address}: {found}"), advice)
    };
    let through = if survey.is_relay { " through this relay" } else { "" };
    let answers = |step| Finding::ok(step, format!("{address}: the coordinator answers{through}"));
    let mut findings = Vec::new();
    if resolved.is_empty() {
        findings.push(failed("lookup", &Obstacle::Unresolved(address.clone())));
    } else {
        let ips: Vec<String> = resolved.iter().map(|address| address.ip().to_string()).collect();
        findings.push(Finding::ok("lookup", format!("{address} is at {}", ips.join(", "))));
        findings.push(match udp {
            Ok(_) if survey.is_udp_choked => Finding::warning(
                "udp",
                format!("{address}: a handshake passes, but 256 KiB do not within 5 s"),
                "the link is slow, or a firewall chokes UDP; if connections break, they move to TCP",
            ),
            Ok(_) => answers("udp"),
            Err(obstacle) => failed("udp", obstacle),
        });
        findings.push(tcp.as_ref().map_or_else(|obstacle| failed("tcp", obstacle), |_| answers("tcp")));
    }
    findings.extend(match proxy {
        Some(Ok((_, proxy))) => {
            Some(Finding::ok("proxy", format!("{address}: the coordinator answers through {proxy}")))
        }
        Some(Err(obstacle)) => Some(failed("proxy", obstacle)),
        None if level == Level::Fault && matches!(tcp, Err(Obstacle::SilentTcp | Obstacle::Unresolved(_))) => {
            let advice = "if this network needs one, name it in HTTPS_PROXY, or in a PC's `proxy` setting";
            Some(Finding::warning("proxy", format!("{address}: no proxy applies"), advice))
        }
        None => None,
    });
    findings
}

/// What was found, and what to do.
fn explain(obstacle: &Obstacle, survey: &Survey) -> (String, &'static str) {
    const OTHER_GRID: &str = "the address has passed to another grid, this one was made anew, or the invite is \
                              mistyped; ask for a new invite";
    const NOT_THERE: &str = "check that `gleaner serve` is running there, and that its port is open for UDP and TCP; \
                             `gleaner doctor --data DIR` on that machine says more";
    let has_tunnel = survey.tcp.is_ok() || matches!(survey.proxy, Some(Ok(_)));
    let (found, advice) = match obstacle {
        Obstacle::Impostor(_) if survey.is_relay => {
            ("what answers is no relay of this grid", "check the relay's address")
        }
        Obstacle::Impostor(_) => ("another grid answers", OTHER_GRID),
        Obstacle::TcpImpostor(_) if matches!(survey.udp, Err(Obstacle::Impostor(_))) => ("another grid answers", ""),
        Obstacle::TcpImpostor(cause) => {
            let advice = match survey.udp {
                Ok(_) => "a firewall or proxy inspects TLS; exempt this address",
                Err(_) => {
                    "if a firewall or proxy inspects TLS, exempt this address; otherwise another grid or \
                           program has that port, so ask for a new invite"
                }
            };
            return (format!("what answers does not have the coordinator's certificate ({cause})"), advice);
        }
        Obstacle::SilentUdp if has_tunnel => ("no answer", "TCP serves instead, more slowly; open the port for UDP"),
        Obstacle::SilentUdp | Obstacle::SilentTcp if survey.is_relay && survey.udp.is_err() => {
            ("no answer", "check that `gleaner relay` is running there, and that its port is open for UDP and TCP")
        }
        Obstacle::SilentUdp => ("no answer", NOT_THERE),
        Obstacle::SilentTcp if survey.udp.is_ok() || has_tunnel => {
            ("no answer", "this matters only where there is no other way; open the port for TCP")
        }
        Obstacle::SilentTcp | Obstacle::Silent => ("no answer", NOT_THERE),
        Obstacle::Unresolved(_) => (
            "the name does not resolve",
            "check its spelling and this machine's DNS, or ask for an invite made with --address IP",
        ),
        Obstacle::Proxy(cause) => {
            return (cause.clone(), "check HTTPS_PROXY, or a PC's `proxy` setting, and the proxy's rules");
        }
        Obstacle::NoUdpSocket(_) => return (obstacle.to_string(), "allow this program to use UDP, or rely on TCP"),
        Obstacle::CertificateRefused | Obstacle::Other(_) => {
            return (obstacle.to_string(), "try again; if it stays so, see the coordinator's log");
        }
    };
    (found.into(), advice)
}
