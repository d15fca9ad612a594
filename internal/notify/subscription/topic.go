package subscription

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Topic identifies the products that a subscription matches. It is one integer, which keeps its index small:
// a product id if positive, TopicAllProducts if 0, and the hash of a category, keyword or group if negative.
type Topic int64

// TopicAllProducts matches every product.
const TopicAllProducts Topic = 0

// GetProductID returns the id of the topic's product, or 0 for any other type of topic.
func (t Topic) GetProductID() int64 { return max(int64(t), 0) }

// hashCategory returns a different topic for each spelling of path. FoldCategory relates the spellings.
func hashCategory(path string) Topic { return hashTopicName("category " + path) }

// HashGroup returns the topic of the products that have groupID.
func HashGroup(groupID string) Topic { return hashTopicName("group " + groupID) }

func hashKeyword(keyword string) Topic {
	return hashTopicName("keyword " + strings.ToLower(norm.NFKC.String(keyword)))
}

func hashTopicName(name string) Topic {
	sum := sha256.Sum256([]byte(name))
	return Topic(binary.BigEndian.Uint64(sum[:])) | math.MinInt64
}

// FoldCategory returns the same text for paths that differ only in case or Unicode normalization.
func FoldCategory(path string) string {
	return norm.NFKC.String(cases.Fold().String(norm.NFKC.String(path)))
}
