package subscription

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// Topics are stored, so a different hash would detach existing subscriptions from new requests.
func TestTopicHashesEqualTheirStoredValues(t *testing.T) {
	require.Equal(t, Topic(-4032175103782858221), hashCategory("Clothing > Hoodies"))
	require.Equal(t, Topic(-8492779454664605944), hashKeyword("Blue Mug"))
}
