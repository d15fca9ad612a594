package config

import (
	"slices"
	"strings"
)

// stepNode is a step of post-processing before the steps are ordered.
type stepNode struct {
	ProductStep
	table *table
	// after is the name of the preceding step, or empty.
	after string
}

// parseProductSteps returns the steps in tables, in the order in which they run.
func parseProductSteps(tables []*table) []ProductStep {
	if len(tables) == 0 {
		return nil
	}
	environment := tables[0].environment
	reservedNames := slices.Concat(environment.BuiltinSteps, environment.ReservedSteps)
	nodes := make([]stepNode, len(tables))
	var names []string
	for i, t := range tables {
		nodes[i] = stepNode{table: t}
		nodes[i].Step = parseStep(t, reservedNames, names)
		nodes[i].WatchFields = parseWatchFields(t)
		names = append(names, nodes[i].Name)
	}
	for i, t := range tables {
		nodes[i].after = t.getChoice("after", slices.Concat(environment.BuiltinSteps, names)...)
		t.reportUnknownKeys()
	}
	// Ordering needs valid and distinct names.
	if len(tables[0].errors) > 0 {
		return nil
	}
	var ordered []ProductStep
	for _, anchor := range append(slices.Clone(environment.BuiltinSteps), "") {
		ordered = appendSuccessors(ordered, nodes, anchor, anchor)
	}
	reportCycle(nodes)
	return ordered
}

func parseWatchFields(t *table) []string {
	fields := t.getStrings("watch_fields")
	if t.hasKey("watch_fields") && len(fields) == 0 {
		t.reportError("watch_fields", "is empty; omit it to call the step for every change")
	}
	knownFields := t.environment.ProductFields
	for _, field := range fields {
		if !slices.Contains(knownFields, field) {
			const format = "there is no field %q; the fields are %s"
			t.reportError("watch_fields", format, field, strings.Join(knownFields, ", "))
		}
	}
	return fields
}

// appendSuccessors appends the steps that are declared after predecessor, in file order, each followed by its own
// successors.
func appendSuccessors(ordered []ProductStep, nodes []stepNode, predecessor, anchor string) []ProductStep {
	for _, node := range nodes {
		if node.after == predecessor {
			node.Anchor = anchor
			ordered = appendSuccessors(append(ordered, node.ProductStep), nodes, node.Name, anchor)
		}
	}
	return ordered
}

// reportCycle reports the first step that precedes itself.
func reportCycle(nodes []stepNode) {
	predecessors := map[string]string{}
	for _, node := range nodes {
		predecessors[node.Name] = node.after
	}
	for _, node := range nodes {
		chain := []string{node.Name}
		for name := node.after; name != "" && len(chain) <= len(nodes); name = predecessors[name] {
			chain = append(chain, name)
			if name == node.Name {
				node.table.reportError("after", "forms a cycle: %s", strings.Join(chain, " after "))
				return
			}
		}
	}
}
