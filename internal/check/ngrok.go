package check

// NgrokProblem explains an error code, from ngrok's error page or from its agent's log.
func NgrokProblem(code string) *Problem {
	said := " (" + code + ")."
	switch code {
	case "ERR_NGROK_3200":
		return &Problem{"ngrok_offline", "ngrok says that this endpoint is offline" + said,
			"Start the ngrok agent, as `aipi-bridge setup --domain DOMAIN` does, and compare its domain with this one."}
	case "ERR_NGROK_8012":
		return &Problem{causeBridgeDown, "The ngrok agent runs, but cannot reach the bridge" + said,
			"Start the bridge, and point the agent's upstream at its HOST and PORT."}
	case "ERR_NGROK_725", "ERR_NGROK_727":
		return &Problem{"ngrok_quota", "The ngrok account has used up this month's requests or bandwidth" + said,
			"Wait for the next month, or change the plan. Stop any monitor that polls through the tunnel."}
	case "ERR_NGROK_313", "ERR_NGROK_314", "ERR_NGROK_319", "ERR_NGROK_320":
		return &Problem{"ngrok_domain", "The ngrok account may not use this domain" + said,
			"A free account has one, under ngrok-free.app or ngrok-free.dev. Copy it from " + NgrokDomains + " into `aipi-bridge setup --domain DOMAIN`."}
	case "ERR_NGROK_334", "ERR_NGROK_108":
		return &Problem{"ngrok_in_use", "Another ngrok agent holds this domain, or the account's last free session" + said,
			"Stop the other agent. https://dashboard.ngrok.com/agents lists them."}
	case "ERR_NGROK_105", "ERR_NGROK_107", "ERR_NGROK_4018":
		return &Problem{"ngrok_authtoken", "ngrok does not accept the agent's authtoken" + said, NgrokAuthtokenRemedy}
	}
	return &Problem{causeBlocked, "ngrok reports an error" + said,
		"Look the code up at https://ngrok.com/docs/errors, and check the traffic policy and the plan's limits."}
}

// Where an ngrok account's domain and authtoken are found.
const (
	NgrokDomains         = "https://dashboard.ngrok.com/domains"
	NgrokAuthtokenRemedy = "Copy the authtoken from https://dashboard.ngrok.com/get-started/your-authtoken into `ngrok config add-authtoken TOKEN`."
)
