package runner

// utf8Locale means the same as LANG=C.UTF-8, which would have every program load eleven more files that change nothing.
const utf8Locale = "LC_CTYPE=C.UTF-8"

// withEnvironment builds the commands' environment by name. Nothing is inherited.
func withEnvironment(r *run) error {
	passed, err := r.turn.config.PassEnv(r.def.Env)
	r.env = append(variables(r.turn.config, "TZ"), "HOME="+r.policy.Home, utf8Locale, "TERM=dumb", "SPORE_WORKSPACE="+r.dir,
		"EMAIL=spore@localhost") // git's last resort, without which it will not commit
	r.onReady = append(r.onReady, func() error {
		r.env = append(append(r.box.Env(), r.env...), passed...)
		return nil
	})
	return err
}
