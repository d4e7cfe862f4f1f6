"""How long a damped spring takes to first pass its resting point: `decay.py STIFFNESS DAMPING`."""

import json
import sys

from scipy.integrate import solve_ivp

stiffness, damping = float(sys.argv[1]), float(sys.argv[2])
solution = solve_ivp(
    lambda _time, state: [state[1], -stiffness * state[0] - damping * state[1]],
    (0, 10),
    [1.0, 0.0],
    events=lambda _time, state: state[0],
    rtol=1e-9,
    atol=1e-9,
)
assert solution.t_events is not None
print(json.dumps({"first_crossing": round(float(solution.t_events[0][0]), 4)}))
