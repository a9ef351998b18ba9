package temporal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	persistencepb "go.temporal.io/server/api/persistence/v1"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence"
	"go.temporal.io/server/common/persistence/serialization"
	"go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/resolver"
	"go.temporal.io/server/common/searchattribute/sadefs"
	"google.golang.org/protobuf/types/known/durationpb"
)

const retention = 30 * 24 * time.Hour

// ensureNamespace writes the namespace before the server starts. Made through the API, it would
// reach each service's cache only seconds later.
func ensureNamespace(ctx context.Context, stores *stores, log *logger, name string, keywords []string) error {
	if name == "" {
		return errors.New("the namespace has no name")
	}
	serializer := serialization.NewSerializer()
	factory := sql.NewFactory(*stores.main.config(), resolver.NewNoopResolver(), clusterName, log, metrics.NoopMetricsHandler, serializer)
	defer factory.Close()
	store, err := factory.NewMetadataStore()
	if err != nil {
		return err
	}
	if err := upsertNamespace(ctx, persistence.NewMetadataManagerImpl(store, serializer, log, clusterName), name, keywords); err != nil {
		return fmt.Errorf("prepare the namespace %q: %w", name, err)
	}
	return nil
}

func upsertNamespace(ctx context.Context, namespaces persistence.MetadataManager, name string, keywords []string) error {
	stored, err := namespaces.GetNamespace(ctx, &persistence.GetNamespaceRequest{Name: name})
	if _, missing := errors.AsType[*serviceerror.NamespaceNotFound](err); missing {
		namespace := newNamespace(name)
		if _, err := addKeywords(namespace.Config, keywords); err != nil {
			return err
		}
		_, err := namespaces.CreateNamespace(ctx, &persistence.CreateNamespaceRequest{Namespace: namespace})
		return err
	}
	if err != nil {
		return err
	}
	if added, err := addKeywords(stored.Namespace.Config, keywords); err != nil || !added {
		return err
	}
	metadata, err := namespaces.GetMetadata(ctx)
	if err != nil {
		return err
	}
	stored.Namespace.ConfigVersion++
	return namespaces.UpdateNamespace(ctx, &persistence.UpdateNamespaceRequest{Namespace: stored.Namespace, NotificationVersion: metadata.NotificationVersion})
}

func newNamespace(name string) *persistencepb.NamespaceDetail {
	return &persistencepb.NamespaceDetail{
		Info: &persistencepb.NamespaceInfo{Id: uuid.NewString(), Name: name, State: enums.NAMESPACE_STATE_REGISTERED},
		Config: &persistencepb.NamespaceConfig{
			Retention:               durationpb.New(retention),
			HistoryArchivalState:    enums.ARCHIVAL_STATE_DISABLED,
			VisibilityArchivalState: enums.ARCHIVAL_STATE_DISABLED,
		},
		ReplicationConfig: &persistencepb.NamespaceReplicationConfig{
			ActiveClusterName: clusterName,
			Clusters:          []string{clusterName},
			State:             enums.REPLICATION_STATE_NORMAL,
		},
	}
}

// addKeywords gives each new search attribute one of the visibility table's spare keyword columns.
// Those that have a column keep it.
func addKeywords(config *persistencepb.NamespaceConfig, keywords []string) (added bool, err error) {
	if config.CustomSearchAttributeAliases == nil {
		config.CustomSearchAttributeAliases = map[string]string{}
	}
	aliases := config.CustomSearchAttributeAliases
	var spare []string
	for column, kind := range sadefs.GetDBIndexSearchAttributes(nil).CustomSearchAttributes {
		if kind == enums.INDEXED_VALUE_TYPE_KEYWORD && aliases[column] == "" {
			spare = append(spare, column)
		}
	}
	slices.Sort(spare)
	for _, keyword := range keywords {
		switch {
		case slices.Contains(slices.Collect(maps.Values(aliases)), keyword):
		case keyword == "" || sadefs.IsReserved(keyword):
			return false, fmt.Errorf("the search attribute name %q is reserved", keyword)
		case len(spare) == 0:
			return false, fmt.Errorf("no keyword column is left for the search attribute %q", keyword)
		default:
			aliases[spare[0]], spare, added = keyword, spare[1:], true
		}
	}
	return added, nil
}
