package config

import (
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// lineIndex maps the path of each key and array element, such as "/job/0/step/1/url", to its line.
type lineIndex map[string]int

// lineIndexer builds a lineIndex, because the TOML decoder reports positions only for syntax errors.
type lineIndexer struct {
	parser unstable.Parser
	lines  lineIndex
	// tableCounts holds the number of [[tables]] so far, by the path of their array.
	tableCounts map[string]int
}

// indexLines returns the index of text, which must be valid TOML.
func indexLines(text []byte) lineIndex {
	indexer := lineIndexer{lines: lineIndex{}, tableCounts: map[string]int{}}
	indexer.parser.Reset(text)
	tablePath := ""
	for indexer.parser.NextExpression() {
		expression := indexer.parser.Expression()
		if expression.Kind == unstable.KeyValue {
			indexer.indexValue(indexer.indexKey(tablePath, expression), expression.Value())
		} else {
			tablePath = indexer.indexKey("", expression)
		}
	}
	return indexer.lines
}

// indexKey records the dotted key of node, which is a table header or a key-value pair, and returns its path.
func (x *lineIndexer) indexKey(path string, node *unstable.Node) string {
	for parts := node.Key(); parts.Next(); {
		path += "/" + string(parts.Node().Data)
		x.recordLine(path, parts.Node())
		if node.Kind == unstable.ArrayTable && parts.IsLast() {
			x.tableCounts[path]++
		}
		if tableCount := x.tableCounts[path]; tableCount > 0 {
			path = buildElementPath(path, tableCount-1)
			x.recordLine(path, parts.Node())
		}
	}
	return path
}

// indexValue records the keys of the inline tables in value.
func (x *lineIndexer) indexValue(path string, value *unstable.Node) {
	index := 0
	for children := value.Children(); children.Next(); index++ {
		child := children.Node()
		switch child.Kind {
		case unstable.KeyValue:
			x.indexValue(x.indexKey(path, child), child.Value())
		case unstable.InlineTable:
			x.recordLine(buildElementPath(path, index), child)
			x.indexValue(buildElementPath(path, index), child)
		default:
		}
	}
}

func (x *lineIndexer) recordLine(path string, node *unstable.Node) {
	if x.lines[path] == 0 {
		x.lines[path] = x.parser.Shape(node.Raw).Start.Line
	}
}

func buildElementPath(arrayPath string, index int) string {
	return arrayPath + "/" + strconv.Itoa(index)
}

// findLine returns the line of path or, for a key that the file lacks, the line of its table.
func (lines lineIndex) findLine(path string) int {
	for path != "" && lines[path] == 0 {
		path = path[:strings.LastIndex(path, "/")]
	}
	return max(lines[path], 1)
}
