package testenv

import "github.com/alecthomas/kong"

// BuildDefaults returns a struct of flags with the default value of each.
func BuildDefaults[Flags any]() (flags Flags) {
	if err := kong.ApplyDefaults(&flags); err != nil {
		panic(err) // The only cause is a malformed struct tag.
	}
	return flags
}
