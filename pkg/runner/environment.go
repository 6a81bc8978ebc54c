package runner

// withEnvironment builds the commands' environment by name. Nothing is inherited.
func withEnvironment(r *run) error {
	passed, err := r.turn.config.PassEnv(r.def.Env)
	r.env = append(variables(r.turn.config, "TZ"), "HOME="+r.policy.Home, "LANG=C.UTF-8", "TERM=dumb", "SPORE_WORKSPACE="+r.dir,
		"EMAIL=spore@localhost") // git's last resort, without which it will not commit
	r.onReady = append(r.onReady, func() error {
		r.env = append(append(r.box.Env(), r.env...), passed...)
		return nil
	})
	return err
}
