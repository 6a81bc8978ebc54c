package cell

// EnzymeMethod runs an enzyme. Its parameter is the name and the arguments, each as bytes since they need not
// be text. Three pipes come with it, and its result is the exit status.
const EnzymeMethod = "enzyme"
