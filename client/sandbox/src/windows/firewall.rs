//! Filters in the Windows Filtering Platform that close the network to tasks. Only an administrator can change them.
//!
//! A filter matches a socket if its access list admits the token that made the socket. For a task's token it must
//! admit both the account and a restricting identifier, and for the client's the account is enough. So one filter
//! blocks the client and all its tasks, and a heavier one permits the client and the tasks that have the network's key.
#![allow(unsafe_code)]

use std::io;
use std::ptr::{null, null_mut};

use gleaner_core::windows::{succeeded, wide};
use windows_sys::Win32::Foundation::{
    FWP_E_FILTER_NOT_FOUND, FWP_E_PROVIDER_NOT_FOUND, FWP_E_SUBLAYER_NOT_FOUND, HANDLE,
};
use windows_sys::Win32::NetworkManagement::WindowsFilteringPlatform::*;
use windows_sys::Win32::System::Rpc::RPC_C_AUTHN_WINNT;
use windows_sys::core::{GUID, HRESULT, w};

use super::security::{Descriptor, Sid};
use crate::context;

// Filters outlive the version that added them, and later ones find them by these keys.
const PROVIDER: GUID = GUID::from_u128(0x4842edb9_39d6_4669_a9df_049e5ad96f7a);
const SUBLAYER: GUID = GUID::from_u128(0xd1911ffd_8698_4d59_9260_a52f105823c0);
const FIRST_FILTER_KEY: u128 = 0x15fb5059_c14b_4aa6_b880_c03678944600;
/// Connecting or sending, being reached, and binding, which raw sockets do too.
const LAYERS: [GUID; 6] = [
    FWPM_LAYER_ALE_AUTH_CONNECT_V4,
    FWPM_LAYER_ALE_AUTH_CONNECT_V6,
    FWPM_LAYER_ALE_AUTH_RECV_ACCEPT_V4,
    FWPM_LAYER_ALE_AUTH_RECV_ACCEPT_V6,
    FWPM_LAYER_ALE_RESOURCE_ASSIGNMENT_V4,
    FWPM_LAYER_ALE_RESOURCE_ASSIGNMENT_V6,
];
/// Windows only reads the text.
const NAME: FWPM_DISPLAY_DATA0 = FWPM_DISPLAY_DATA0 {
    name: w!("Gleaner").cast_mut(),
    description: w!("Closes the network to Gleaner's tasks").cast_mut(),
};

/// Closes the network to the tasks of the client that runs as this service, unless it opens the network to them.
/// This lasts across restarts, and replaces what an earlier call added. If it fails, nothing has changed.
pub fn close_network_to_tasks_of(service: &str) -> io::Result<()> {
    let (transaction, account) = (Transaction::begin()?, format!(r"NT SERVICE\{service}"));
    let sid = Sid::of_account(&account).map_err(context(format_args!("cannot find the account {account}")))?;
    transaction.remove_all()?;
    transaction.add_sublayer(service).map_err(context("cannot add a sublayer"))?;
    for filter in filters() {
        transaction.add_filter(&filter, &sid).map_err(context("cannot add a network filter"))?;
    }
    transaction.commit()
}

/// Succeeds also if there are none.
pub fn remove_network_filters() -> io::Result<()> {
    let transaction = Transaction::begin()?;
    transaction.remove_all()?;
    transaction.commit()
}

/// The restricting identifier of a task that may use the network. Installed filters name it, so it cannot change.
pub fn network_key() -> Sid {
    Sid::new(0, &[0x5020_f183, 0x6f35_b131, 0x4fa3_e6d6, 0x6a8c_eef5])
}

struct Filter {
    key: GUID,
    layer: GUID,
    action: FWP_ACTION_TYPE,
    /// From 0 to 15. In a sublayer, the heaviest filter that matches decides.
    weight: u8,
    restricting: Sid,
}

fn filters() -> impl Iterator<Item = Filter> {
    // Without `FWPM_FILTER_FLAG_CLEAR_ACTION_RIGHT` a permit is soft: the PC's own firewall can still block.
    let rules = |layer| [(layer, FWP_ACTION_PERMIT, 2, network_key()), (layer, FWP_ACTION_BLOCK, 1, Sid::restricted())];
    (FIRST_FILTER_KEY..)
        .map(GUID::from_u128)
        .zip(LAYERS.into_iter().flat_map(rules))
        .map(|(key, (layer, action, weight, restricting))| Filter { key, layer, action, weight, restricting })
}

impl Filter {
    /// `CC` is `FWP_ACTRL_MATCH_FILTER`. No token has a restricting identifier among its groups, so the second entry
    /// admits no other account.
    fn descriptor(&self, account: &Sid) -> io::Result<Descriptor> {
        Descriptor::parse(&format!("O:SYG:SYD:(A;;CC;;;{account})(A;;CC;;;{})", self.restricting))
    }
}

/// A session with the filtering engine, which on closing undoes what was not committed.
struct Transaction(HANDLE);

impl Transaction {
    fn begin() -> io::Result<Self> {
        let mut engine = null_mut();
        // SAFETY: all but the last pointer are optional, and the new handle is ours.
        succeeded(unsafe { FwpmEngineOpen0(null(), RPC_C_AUTHN_WINNT, null(), null(), &mut engine) })
            .map_err(context("cannot reach the Base Filtering Engine"))?;
        let transaction = Self(engine);
        // SAFETY: the handle is open.
        succeeded(unsafe { FwpmTransactionBegin0(engine, 0) }).map_err(context("cannot change the network filters"))?;
        Ok(transaction)
    }

    fn commit(self) -> io::Result<()> {
        // SAFETY: the handle is open.
        succeeded(unsafe { FwpmTransactionCommit0(self.0) }).map_err(context("cannot store the network filters"))
    }

    /// In this order, since nothing can be deleted while something else refers to it.
    fn remove_all(&self) -> io::Result<()> {
        let gone = |code: u32, absent: HRESULT| match code.cast_signed() == absent {
            true => Ok(()),
            false => succeeded(code).map_err(context("cannot remove the network filters")),
        };
        // SAFETY: the handle is open, and each key outlives its call.
        unsafe {
            filters().try_for_each(|it| gone(FwpmFilterDeleteByKey0(self.0, &it.key), FWP_E_FILTER_NOT_FOUND))?;
            gone(FwpmSubLayerDeleteByKey0(self.0, &SUBLAYER), FWP_E_SUBLAYER_NOT_FOUND)?;
            gone(FwpmProviderDeleteByKey0(self.0, &PROVIDER), FWP_E_PROVIDER_NOT_FOUND)
        }
    }

    /// After a restart, Windows promises to enable a provider's filters if it names a service that starts by itself.
    fn add_sublayer(&self, service: &str) -> io::Result<()> {
        let (mut service, mut provider_key) = (wide(service), PROVIDER);
        let provider = FWPM_PROVIDER0 {
            providerKey: PROVIDER,
            displayData: NAME,
            flags: FWPM_PROVIDER_FLAG_PERSISTENT,
            serviceName: service.as_mut_ptr(),
            ..Default::default()
        };
        let sublayer = FWPM_SUBLAYER0 {
            subLayerKey: SUBLAYER,
            displayData: NAME,
            flags: FWPM_SUBLAYER_FLAG_PERSISTENT,
            providerKey: &mut provider_key,
            // A hard permit in a heavier sublayer would overrule the block.
            weight: u16::MAX,
            ..Default::default()
        };
        // SAFETY: the handle is open, and all that is pointed to outlives the calls.
        unsafe {
            succeeded(FwpmProviderAdd0(self.0, &provider, null_mut()))?;
            succeeded(FwpmSubLayerAdd0(self.0, &sublayer, null_mut()))
        }
    }

    fn add_filter(&self, filter: &Filter, account: &Sid) -> io::Result<()> {
        let (descriptor, mut provider_key) = (filter.descriptor(account)?, PROVIDER);
        let mut blob = FWP_BYTE_BLOB { size: descriptor.size_bytes(), data: descriptor.pointer().cast() };
        let mut condition = FWPM_FILTER_CONDITION0 {
            fieldKey: FWPM_CONDITION_ALE_USER_ID,
            matchType: FWP_MATCH_EQUAL,
            conditionValue: FWP_CONDITION_VALUE0 {
                r#type: FWP_SECURITY_DESCRIPTOR_TYPE,
                Anonymous: FWP_CONDITION_VALUE0_0 { sd: &mut blob },
            },
        };
        let filter = FWPM_FILTER0 {
            filterKey: filter.key,
            displayData: NAME,
            flags: FWPM_FILTER_FLAG_PERSISTENT,
            providerKey: &mut provider_key,
            layerKey: filter.layer,
            subLayerKey: SUBLAYER,
            weight: FWP_VALUE0 { r#type: FWP_UINT8, Anonymous: FWP_VALUE0_0 { uint8: filter.weight } },
            numFilterConditions: 1,
            filterCondition: &mut condition,
            action: FWPM_ACTION0 { r#type: filter.action, ..Default::default() },
            ..Default::default()
        };
        // SAFETY: the handle is open, and all that is pointed to outlives the call. A parsed descriptor is in one piece.
        succeeded(unsafe { FwpmFilterAdd0(self.0, &filter, null_mut(), null_mut()) })
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        // SAFETY: the handle is ours.
        unsafe { FwpmEngineClose0(self.0) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_layer_blocks_the_accounts_tasks_unless_they_have_the_key() {
        let account = Sid::of_account(r"NT AUTHORITY\LOCAL SERVICE").unwrap();
        assert_eq!(account.to_string(), "S-1-5-19");
        let admitted = |filter: &Filter| {
            let descriptor = filter.descriptor(&account).unwrap();
            [&account, &network_key(), &Sid::restricted(), &Sid::new(1, &[0])].map(|sid| descriptor.names(sid))
        };
        let filters = Vec::from_iter(filters());
        for layer in LAYERS {
            let find = |action| filters.iter().find(|it| it.layer.data1 == layer.data1 && it.action == action).unwrap();
            let (permit, block) = (find(FWP_ACTION_PERMIT), find(FWP_ACTION_BLOCK));
            assert!(permit.weight > block.weight);
            assert_eq!(admitted(permit), [true, true, false, false]);
            assert_eq!(admitted(block), [true, false, true, false]);
        }
    }

    #[test]
    fn an_unknown_account_is_refused() {
        assert!(Sid::of_account("no such account").is_err());
    }
}
